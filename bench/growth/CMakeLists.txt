lacuna_benchmark(growth SOURCES grids.cpp matrices.cpp ../linalg/problems.cpp LIBRARIES Lacuna::lacuna)
