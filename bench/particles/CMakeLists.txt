lacuna_benchmark(particles SOURCES arrays.cpp decompositions.cpp mpm.cpp LIBRARIES mpm_simulation TBB::tbb)
