lacuna_test(snode
  SOURCES bulk_cases_test.cpp bulk_large_test.cpp bulk_topology_test.cpp bulk_values_test.cpp layout_test.cpp
          random_topology_test.cpp tree_test.cpp
  LIBRARIES Lacuna::lacuna TBB::tbb)
