cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C CXX)

find_package(Lacuna REQUIRED)

add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE Lacuna::linalg)

# A C program sees the package through pkg-config, which searches CMAKE_PREFIX_PATH.
find_package(PkgConfig REQUIRED)
pkg_check_modules(lacuna_c REQUIRED IMPORTED_TARGET lacuna)
add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE PkgConfig::lacuna_c)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)  # for any sanitizer

add_executable(volume volume.cpp)
target_link_libraries(volume PRIVATE Lacuna::lacuna Lacuna::io)

# This changes the alignment of Eigen's types from that in the libraries.
add_executable(first_steps first_steps.cpp)
target_link_libraries(first_steps PRIVATE Lacuna::lacuna)
target_compile_options(first_steps PRIVATE -march=native)
