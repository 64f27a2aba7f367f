// A MeshOutput that has been read onto the host, and whose members fit each other.
#pragma once

#include <lacuna/io/mesh_output.hpp>

#include "core/fail.hpp"
#include "io/output/host_table.hpp"

namespace lacuna::detail {

struct NamedTable {
  std::string name;
  HostTable table;
};

/// What the points carry, or what the cells do. Each table has one element for each of them.
struct MeshAttributes {
  std::vector<NamedTable> values;
  std::optional<HostTable> colors;  ///< 3 or 4 bytes each
};

enum class CellShape { particle, line, triangle, quadrilateral, tetrahedron, hexahedron };

struct CheckedMesh {
  HostTable points;  ///< 3 floats or 3 doubles each
  CellShape shape = CellShape::particle;
  HostTable cells;  ///< vectors of `int`; none for particles
  MeshAttributes on_points;
  MeshAttributes on_cells;
};

/// Throws UsageError, naming the member that is wrong.
[[nodiscard]] CheckedMesh check_mesh(const MeshOutput& mesh);

/// Throws UsageError for a name that is empty, has a control character, or is used twice. `owner` is such as "points".
void require_valid_names(const std::vector<NamedTable>& values, std::string_view owner);

/// Returns what `prepare` does, and adds the path to any UsageError.
template <class Prepare>
auto naming_file(const std::filesystem::path& path, const Prepare& prepare) {
  try {
    return prepare();
  } catch (const UsageError& error) {
    fail("cannot write '{}': {}", path.string(), error.what());
  }
}

}  // namespace lacuna::detail
