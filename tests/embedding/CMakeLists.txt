lacuna_test(embedding SOURCES threads_test.cpp LIBRARIES Lacuna::lacuna TBB::tbb)
lacuna_test(out_of_memory SOURCES out_of_memory_test.cpp ../support/allocations.cpp
  LIBRARIES Lacuna::lacuna TBB::tbb)
