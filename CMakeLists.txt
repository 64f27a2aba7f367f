cmake_minimum_required(VERSION 3.25)
project(Lacuna VERSION 0.1.0 DESCRIPTION "Sparse layouts, compiled kernels and sparse solvers" LANGUAGES C CXX)

option(LACUNA_KERNELS "Build layouts and the kernel compiler (needs LLVM); without it, only Lacuna::linalg" ON)
option(LACUNA_IO "Build Lacuna::io and the lacuna command (needs OpenVDB)" ${LACUNA_KERNELS})
option(LACUNA_SUITESPARSE "Add the CHOLMOD and UMFPACK back ends, which are under the GPL" OFF)
option(LACUNA_BENCHMARKS "Build the benchmarks" OFF)
option(LACUNA_WERROR "Treat compiler warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(core)
add_subdirectory(sparse)
add_subdirectory(solvers)

if(LACUNA_KERNELS)
  add_subdirectory(snode)
  add_subdirectory(codegen)
  lacuna_library(lacuna lacuna)
  target_link_libraries(lacuna PUBLIC lacuna_linalg PRIVATE lacuna_snode lacuna_codegen)
endif()

if(LACUNA_KERNELS AND LACUNA_IO)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()

include(cmake/Package.cmake)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(LACUNA_BENCHMARKS)
  add_subdirectory(bench)
endif()
