lacuna_benchmark(grids SOURCES launches.cpp openvdb_sweeps.cpp sweeps.cpp LIBRARIES Lacuna::lacuna lacuna::openvdb)
