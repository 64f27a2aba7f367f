lacuna_test(solve_gradients EVERY_DEVICE SOURCES lifetimes_test.cpp matrices_test.cpp solvers_test.cpp
  LIBRARIES Lacuna::lacuna)
