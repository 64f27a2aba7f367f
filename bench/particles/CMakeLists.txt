lacuna_benchmark(particles SOURCES arrays.cpp decompositions.cpp mpm.cpp small_solves.cpp splat.cpp
  LIBRARIES mpm_simulation TBB::tbb)
