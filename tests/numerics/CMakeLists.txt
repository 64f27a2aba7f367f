lacuna_test(numerics SOURCES assembly_test.cpp LIBRARIES Lacuna::lacuna)
