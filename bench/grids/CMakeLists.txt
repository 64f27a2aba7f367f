lacuna_benchmark(grids
  SOURCES disk_cache.cpp graphs.cpp launches.cpp openvdb_sweeps.cpp openvdb_topology.cpp scatter.cpp stencils.cpp
          sweeps.cpp topology.cpp
  LIBRARIES Lacuna::lacuna lacuna::openvdb)
