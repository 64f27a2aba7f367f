lacuna_benchmark(grids SOURCES disk_cache.cpp graphs.cpp launches.cpp openvdb_sweeps.cpp sweeps.cpp LIBRARIES Lacuna::lacuna lacuna::openvdb)
