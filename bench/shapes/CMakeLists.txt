lacuna_import(klu klu.h)
lacuna_import(btf btf.h)

# It prints a table of its own, so it does not use Google Benchmark.
add_executable(bench_shapes main.cpp peers.cpp shapes.cpp ../linalg/problems.cpp)
lacuna_configure(bench_shapes common)
target_link_libraries(bench_shapes PRIVATE Lacuna::linalg lacuna::cholmod lacuna::umfpack lacuna::klu lacuna::btf
                                           lacuna::dmumps_seq)
