lacuna_test(viewers EVERY_DEVICE SOURCES colors_test.cpp output_test.cpp recording_test.cpp slice_test.cpp
            LIBRARIES Lacuna::io PNG::PNG)

function(lacuna_has_meshio result candidate)
  execute_process(COMMAND ${candidate} -c "import meshio" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(LACUNA_MESHIO_PYTHON python3 VALIDATOR lacuna_has_meshio)
add_executable(write_samples write_samples.cpp)
lacuna_configure(write_samples test)
target_link_libraries(write_samples PRIVATE Lacuna::io)
lacuna_check(viewers.other_readers NEEDS write_samples
             COMMAND ${LACUNA_MESHIO_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/readers_test.py $<TARGET_FILE:write_samples>)
if(NOT LACUNA_MESHIO_PYTHON)
  set_tests_properties(viewers.other_readers PROPERTIES DISABLED ON)
endif()
