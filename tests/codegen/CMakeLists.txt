lacuna_test(random_kernels SOURCES random_code.cpp random_kernel_test.cpp LIBRARIES Lacuna::lacuna)
