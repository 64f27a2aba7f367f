find_package(PNG REQUIRED)
find_package(Imath REQUIRED CONFIG)
# OpenVDB installs no package file, and its find module changes the variables of the project that calls it.
find_path(LACUNA_OPENVDB_INCLUDE openvdb/openvdb.h REQUIRED)
find_library(LACUNA_OPENVDB_LIBRARY openvdb REQUIRED)
add_library(lacuna::openvdb UNKNOWN IMPORTED GLOBAL)
set_target_properties(lacuna::openvdb PROPERTIES IMPORTED_LOCATION ${LACUNA_OPENVDB_LIBRARY}
                                                 INTERFACE_INCLUDE_DIRECTORIES ${LACUNA_OPENVDB_INCLUDE})
target_link_libraries(lacuna::openvdb INTERFACE Imath::Imath TBB::tbb)
# Clang 19 rejects a cast in Boost 1.74, which OpenVDB includes. GCC ignores the option.
target_compile_options(lacuna::openvdb INTERFACE -Wno-enum-constexpr-conversion)

# Only its tessellator is used. Linked statically, that brings in no OpenGL.
find_path(LACUNA_GLU_INCLUDE GL/glu.h REQUIRED)
find_library(LACUNA_GLU_LIBRARY NAMES libGLU.a GLU REQUIRED)

lacuna_library(lacuna_io io file_format.cpp image.cpp input_file.cpp team.cpp
  meshes/gmsh.cpp meshes/medit.cpp meshes/mesh.cpp meshes/obj.cpp meshes/off.cpp meshes/ply.cpp meshes/stl.cpp
  meshes/triangulate.cpp
  output/checked_mesh.cpp output/host_table.cpp output/vti.cpp output/vtk_file.cpp output/vtk_series.cpp output/vtu.cpp
  output/field_pieces.cpp output/pvtu.cpp output/write_ply.cpp
  pictures/array_slice.cpp pictures/canvas.cpp pictures/field_slice.cpp pictures/palette.cpp
  restart/description.cpp restart/format.cpp restart/matching.cpp restart/restore.cpp restart/save.cpp
  restart/deal_blocks.cpp restart/decode.cpp restart/encode.cpp restart/fragments.cpp restart/part_blocks.cpp
  restart/stretch.cpp restart/transfer.cpp restart/verify.cpp
  vdb/archive.cpp vdb/array_field.cpp vdb/band_nodes.cpp vdb/footprint.cpp vdb/from_grid.cpp vdb/grid_parts.cpp
  vdb/header.cpp vdb/level_set.cpp vdb/reservation.cpp vdb/to_grid.cpp vdb/vdb.cpp
  ../core/platform/forked_exit.cpp)
# A forked child calls one of its functions in `exit`, even after a `dlclose`.
lacuna_never_unload(lacuna_io)
target_include_directories(lacuna_io SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS} ${LACUNA_GLU_INCLUDE})
target_link_libraries(lacuna_io PUBLIC lacuna PRIVATE lacuna::openvdb PNG::PNG fmt::fmt ${LACUNA_GLU_LIBRARY}
                                                ${CMAKE_DL_LIBS})
