find_package(PNG REQUIRED)
find_package(Imath REQUIRED CONFIG)

add_library(reference_grid STATIC reference_grid.cpp)
lacuna_configure(reference_grid)
target_compile_options(reference_grid PRIVATE -O1)
# As in an ordinary host program, it shares the static variables of its templates with OpenVDB's library.
set_target_properties(reference_grid PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN OFF)
target_link_libraries(reference_grid PRIVATE lacuna::openvdb)

lacuna_test(io EVERY_DEVICE
  SOURCES bad_vdb_test.cpp image_test.cpp level_set_test.cpp read_vdb_test.cpp real_volumes_test.cpp
          restart_matching_test.cpp restart_test.cpp vdb_types_test.cpp write_vdb_test.cpp
  LIBRARIES Lacuna::io lacuna::openvdb reference_grid PNG::PNG)
lacuna_embed(test_io restart_version_1 ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/version_1.tree)
lacuna_embed(test_io restart_version_2 ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/version_2.tree)
lacuna_embed(test_io restart_version_3 ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/version_3.tree)
set_source_files_properties(vdb_types_test.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=default)

lacuna_test(files
  SOURCES host_process_test.cpp interrupted_write_test.cpp mesh_test.cpp surface_test.cpp text_files_test.cpp
  LIBRARIES Lacuna::io)

add_subdirectory(viewers)
add_subdirectory(distributed)
