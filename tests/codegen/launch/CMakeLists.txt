find_package(nlohmann_json REQUIRED)

lacuna_test(launch EVERY_DEVICE
  SOURCES disk_cache_test.cpp eviction_test.cpp graph_misuse_test.cpp graph_resources_test.cpp graph_test.cpp
          profile_test.cpp result_test.cpp timeline_test.cpp
  LIBRARIES Lacuna::lacuna nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
lacuna_test(allocation SOURCES allocation_test.cpp ../../support/allocations.cpp
  LIBRARIES Lacuna::lacuna TBB::tbb)
