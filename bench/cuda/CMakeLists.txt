lacuna_benchmark(cuda
  SOURCES bandwidth.cpp particles.cpp sweeps.cpp ../grids/graphs.cpp ../grids/launches.cpp
  LIBRARIES Lacuna::lacuna fmt::fmt)
if(LACUNA_CUDA)
  target_sources(bench_cuda PRIVATE spmv.cpp)
  target_include_directories(bench_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(TARGET cuda_simulator)
  add_dependencies(bench_cuda cusparse_simulator)
  lacuna_check(simulator.bench_cuda NEEDS bench_cuda COMMAND bench_cuda --small --benchmark_min_time=0)
  set_tests_properties(simulator.bench_cuda PROPERTIES TIMEOUT 300)
  lacuna_on_simulator(simulator.bench_cuda)
endif()
