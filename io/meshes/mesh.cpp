// The choice of a reader for a mesh.
#include "core/platform/floating_point.hpp"
#include "io/file_format.hpp"
#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

void require_content(WordReader& file) {
  if (file.peek(1).empty()) file.reject("the file is empty");
}

}  // namespace

MeshNumbers read_obj(const std::filesystem::path& path) {
  const DefaultFloatingPoint mode;
  WordReader file(path, '#');
  require_content(file);
  return triangulate(read_obj_polygons(file));
}

MeshNumbers read_triangles(const std::filesystem::path& path) {
  const DefaultFloatingPoint mode;
  WordReader file(path, '#');
  require_content(file);
  switch (identify_file(path, file)) {
    case FileFormat::obj: return triangulate(read_obj_polygons(file));
    case FileFormat::off: return triangulate(read_off_polygons(file));
    case FileFormat::ply: return triangulate(read_ply_polygons(file));
    case FileFormat::stl: return triangulate(read_stl_polygons(file));
    default: file.reject("this is no OBJ, PLY, STL or OFF file");
  }
}

MeshNumbers read_tetrahedra(const std::filesystem::path& path) {
  const DefaultFloatingPoint mode;
  WordReader file(path, '#');
  require_content(file);
  const FileFormat format = identify_file(path, file);
  if (format != FileFormat::gmsh && format != FileFormat::medit)
    file.reject("this is no Gmsh or Medit file, which begins with $MeshFormat or MeshVersionFormatted");
  MeshNumbers mesh = format == FileFormat::gmsh ? read_gmsh(file) : read_medit(file);
  if (mesh.corners.empty()) file.reject("the file has no tetrahedra; mesh the volume, and not only its surface");
  return mesh;
}

}  // namespace lacuna::detail
