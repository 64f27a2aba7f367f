lacuna_benchmark(particles SOURCES arrays.cpp decompositions.cpp LIBRARIES Lacuna::lacuna TBB::tbb)
