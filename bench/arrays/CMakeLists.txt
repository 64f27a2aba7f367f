lacuna_benchmark(arrays SOURCES expressions.cpp races.cpp LIBRARIES Lacuna::lacuna)
