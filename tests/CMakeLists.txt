find_package(GTest REQUIRED)
include(GoogleTest)

# lacuna_test(NAME SOURCES file... LIBRARIES target...): the test program test_NAME.
function(lacuna_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  lacuna_configure(test_${name})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
  # Tests spend their time in the libraries, and optimizing them would double the build.
  target_compile_options(test_${name} PRIVATE -O0 -UNDEBUG)
  gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_test(NAME folders_include_only_those_above
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake)

add_subdirectory(core)
if(LACUNA_KERNELS)
  add_subdirectory(snode)
  add_subdirectory(codegen)
  add_subdirectory(numerics)
  add_subdirectory(examples)
endif()
add_subdirectory(sparse)
add_subdirectory(solvers)

if(TARGET lacuna_io)
  add_subdirectory(io)
  add_subdirectory(cli)
  add_subdirectory(package)
endif()
