add_executable(open_cuda open_cuda.cpp)
lacuna_configure(open_cuda)
target_link_libraries(open_cuda PRIVATE Lacuna::core)

# expect_on_opening(NAME MESSAGE DRIVER [VARIABLE=VALUE...]): what a new process says of a CUDA context, when the file
# DRIVER is its libcuda.so.1.
function(expect_on_opening name message driver)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/drivers/${name})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${driver} ${folder}/libcuda.so.1 SYMBOLIC)
  lacuna_check(core.opening_cuda.${name} NEEDS open_cuda COMMAND open_cuda)
  set_tests_properties(core.opening_cuda.${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${message}[^\n]*\n$"
    ENVIRONMENT "${ARGN}" ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${folder})
endfunction()

set(refusal "DeviceError: cannot use CUDA: ")
set(no_library ${CMAKE_CURRENT_LIST_FILE})
if(NOT LACUNA_CUDA)
  expect_on_opening(without_the_toolkit "${refusal}Lacuna was built without it" ${no_library})
  return()
endif()

# A file that is no library hides a real driver, so this holds on a machine that has one too.
expect_on_opening(no_driver "${refusal}the NVIDIA driver cannot be loaded" ${no_library})
get_target_property(other_library TBB::tbb LOCATION)
expect_on_opening(another_library "${refusal}the NVIDIA driver has no cuInit" ${other_library})
# Every function is looked up before the first is called, so this also shows that NVIDIA's library has them all.
find_file(LACUNA_DRIVER_STUB stubs/libcuda.so PATHS ${CUDAToolkit_LIBRARY_DIR} NO_DEFAULT_PATH)
if(LACUNA_DRIVER_STUB)
  expect_on_opening(the_toolkits_stub "${refusal}libcuda.so.1 is the toolkit's stub" ${LACUNA_DRIVER_STUB})
endif()

add_dependencies(open_cuda cuda_simulator)
set(simulator ${PROJECT_BINARY_DIR}/tests/simulator/lib/libcuda.so.1)
expect_on_opening(no_device "${refusal}the driver finds no GPU" ${simulator} LACUNA_SIMULATOR_DEVICES=0)
expect_on_opening(too_old_a_gpu "${refusal}Simulated GPU has compute capability 7.0, and Lacuna needs 7.5" ${simulator}
                  LACUNA_SIMULATOR_CAPABILITY=70)
expect_on_opening(the_oldest_gpu "Opened Simulated GPU" ${simulator} LACUNA_SIMULATOR_CAPABILITY=75)
expect_on_opening(too_old_a_driver "${refusal}the driver is for CUDA 11.8 and" ${simulator}
                  LACUNA_SIMULATOR_DRIVER=11080)

lacuna_test(gpu CUDA_ONLY SOURCES algorithms_test.cpp guest_test.cpp launch_test.cpp memory_test.cpp
            LIBRARIES Lacuna::core)
target_include_directories(test_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# Its references sort millions of keys.
set_source_files_properties(algorithms_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
