lacuna_test(codegen EVERY_DEVICE
  SOURCES arithmetic_test.cpp atomics_test.cpp control_test.cpp debug_test.cpp eigen_test.cpp element_test.cpp fault_test.cpp
          fast_math_test.cpp field_test.cpp handles_test.cpp idioms_test.cpp int_range_test.cpp interior_test.cpp launch_test.cpp
          lifetime_test.cpp misuse_test.cpp private_memory_test.cpp races_test.cpp scatter_test.cpp tiling_test.cpp
          topology_test.cpp
  LIBRARIES Lacuna::lacuna TBB::tbb)
lacuna_test(functions EVERY_DEVICE SOURCES functions_test.cpp LIBRARIES Lacuna::lacuna)
lacuna_test(long_sums EVERY_DEVICE SOURCES long_sums_test.cpp LIBRARIES Lacuna::lacuna TBB::tbb)

add_subdirectory(autodiff)
add_subdirectory(gpu)
add_subdirectory(launch)
add_subdirectory(mistakes)
add_subdirectory(passes)
add_subdirectory(random)
