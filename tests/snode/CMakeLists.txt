lacuna_test(snode SOURCES layout_test.cpp random_topology_test.cpp tree_test.cpp LIBRARIES Lacuna::lacuna)
