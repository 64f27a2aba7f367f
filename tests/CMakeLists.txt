find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the libraries, and optimizing them would double the build.
lacuna_header_set(test HEADERS ${lacuna_common_headers} filesystem random gmock/gmock.h OPTIONS -O0 -UNDEBUG
                  LIBRARIES Eigen3::Eigen fmt::fmt GTest::gmock)

add_library(test_main OBJECT support/main.cpp)
lacuna_configure(test_main test)
target_link_libraries(test_main PUBLIC Lacuna::core GTest::gmock)

# Registers a program's tests again for the GPU, where they are skipped without one, and for the simulator.
function(lacuna_test_on_cuda name)
  set(filter "-*/scalar:*/interpreter")
  add_test(NAME cuda.${name} COMMAND test_${name} --gtest_filter=${filter})
  set_tests_properties(cuda.${name} PROPERTIES ENVIRONMENT LACUNA_TEST_DEVICE=cuda SKIP_RETURN_CODE 77 TIMEOUT 900)
  if(NOT TARGET cuda_simulator)
    return()
  endif()
  add_dependencies(test_${name} cuda_simulator cusparse_simulator)
  gtest_discover_tests(test_${name} TEST_PREFIX simulator.${name}. TEST_FILTER ${filter} DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 300 ENVIRONMENT LACUNA_TEST_DEVICE=simulator
      ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/simulator/lib)
endfunction()

# lacuna_test(NAME [EVERY_DEVICE|CUDA_ONLY] SOURCES file... LIBRARIES target...): the test program test_NAME.
function(lacuna_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "EVERY_DEVICE;CUDA_ONLY" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  lacuna_configure(test_${name} test)
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} test_main)
  if(NOT test_CUDA_ONLY)
    gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
  endif()
  if(test_EVERY_DEVICE OR test_CUDA_ONLY)
    lacuna_test_on_cuda(${name})
  endif()
endfunction()

add_test(NAME folders_include_only_those_above
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake)

if(LACUNA_CUDA)
  add_subdirectory(simulator)
endif()
add_subdirectory(core)
if(LACUNA_KERNELS)
  add_subdirectory(snode)
  add_subdirectory(codegen)
  add_subdirectory(numerics)
  add_subdirectory(embedding)
  if(LACUNA_EXAMPLES)
    add_subdirectory(examples)
  endif()
endif()
add_subdirectory(sparse)
add_subdirectory(solvers)

if(TARGET lacuna_io)
  add_subdirectory(io)
  add_subdirectory(cli)
  add_subdirectory(package)
  add_subdirectory(fuzz)
  add_subdirectory(docs)
endif()
