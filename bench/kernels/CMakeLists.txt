# The peers are built for this processor, as their authors would build them. Lacuna's kernels are compiled at run time.
lacuna_header_set(native HEADERS lacuna/lacuna.hpp tbb/parallel_for.h tbb/parallel_reduce.h
  OPTIONS -O3 -march=native -fno-math-errno -ffp-contract=fast -fopenmp-simd LIBRARIES Eigen3::Eigen TBB::tbb)

add_executable(bench_kernels
  adjoints.cpp borders.cpp gathers.cpp images.cpp inner_loops.cpp main.cpp mixed.cpp reductions.cpp scatters.cpp
  sparse.cpp stencils.cpp streams.cpp trial.cpp)
lacuna_configure(bench_kernels native)
target_link_libraries(bench_kernels PRIVATE Lacuna::lacuna)
# GCC 12 warns about the undefined operands in its own AVX-512 intrinsics.
target_compile_options(bench_kernels PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
