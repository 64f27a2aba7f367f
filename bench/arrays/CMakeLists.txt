lacuna_benchmark(arrays SOURCES expressions.cpp operations.cpp races.cpp LIBRARIES Lacuna::lacuna)
