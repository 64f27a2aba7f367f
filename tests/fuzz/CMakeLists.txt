# scripts/fuzz builds these, with Clang. Elsewhere the targets only tell clang-tidy and editors how.
add_executable(fuzz_readers EXCLUDE_FROM_ALL readers.cpp)
lacuna_configure(fuzz_readers common)
target_link_libraries(fuzz_readers PRIVATE Lacuna::io)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)

add_executable(write_seeds EXCLUDE_FROM_ALL write_seeds.cpp)
lacuna_configure(write_seeds common)
target_link_libraries(write_seeds PRIVATE Lacuna::io reference_grid)
