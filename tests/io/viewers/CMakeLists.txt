lacuna_test(viewers EVERY_DEVICE SOURCES colors_test.cpp output_test.cpp recording_test.cpp slice_test.cpp
            LIBRARIES Lacuna::io PNG::PNG)

lacuna_find_python(LACUNA_MESHIO_PYTHON "import meshio")
add_executable(write_samples write_samples.cpp)
lacuna_configure(write_samples test)
target_link_libraries(write_samples PRIVATE Lacuna::io)
lacuna_check(viewers.other_readers NEEDS write_samples
             COMMAND ${LACUNA_MESHIO_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/readers_test.py $<TARGET_FILE:write_samples>)
if(NOT LACUNA_MESHIO_PYTHON)
  set_tests_properties(viewers.other_readers PROPERTIES DISABLED ON)
endif()
