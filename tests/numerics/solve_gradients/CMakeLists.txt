lacuna_test(solve_gradients EVERY_DEVICE
  SOURCES factored_test.cpp lifetimes_test.cpp matrices_test.cpp operands_test.cpp solvers_test.cpp
  LIBRARIES Lacuna::lacuna)
