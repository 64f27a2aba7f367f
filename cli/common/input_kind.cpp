#include "cli/common/input_kind.hpp"

#include "core/fail.hpp"
#include "io/file_format.hpp"

namespace lacuna::cli {

InputKind kind_of_input(const std::string& path, InputKind usual) {
  using enum detail::FileFormat;
  switch (detail::identify_file(path)) {
    case matrix_market: return InputKind::matrix;
    case vdb: return InputKind::volume;
    case obj:
    case ply:
    case stl:
    case off: return InputKind::triangles;
    case gmsh:
    case medit: return InputKind::tetrahedra;
    case unknown: break;
  }
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) return usual;
  detail::fail<FileError>(
      "'{}' is in none of the formats that Lacuna reads: Matrix Market, VDB, OBJ, PLY, STL, OFF, Gmsh and Medit", path);
}

std::string_view name_of(InputKind kind) {
  switch (kind) {
    case InputKind::matrix: return "a matrix";
    case InputKind::volume: return "a VDB file";
    case InputKind::triangles: return "a surface mesh";
    case InputKind::tetrahedra: break;
  }
  return "a volume mesh";
}

}  // namespace lacuna::cli
