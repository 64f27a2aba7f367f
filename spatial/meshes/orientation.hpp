#pragma once

#include <lacuna/core/context.hpp>
#include <lacuna/core/mesh.hpp>

namespace lacuna::detail::meshes {

/// In cells: surfaces that are closer than this touch.
constexpr double hairline = 1e-3;

struct OrientedMesh {
  TriangleMesh body;
  std::vector<Eigen::Vector3i> sheets;  ///< triangles of the same points that bound nothing
  /// The body's triangles, dealt out so that a point is inside if any one layer has a winding number above 1/2. A
  /// cavity is there once for each body that it hollows. This is empty if the body serves as the only layer.
  std::vector<std::vector<Eigen::Vector3i>> layers;
  /// For each triangle of the body: whether it is no surface where the outside is on both its sides, as between
  /// cavities that overlap. This is empty if the mesh can have no cavity.
  std::vector<bool> is_wall;
};

/// The mesh with its triangles turned so that each faces out of the body. Lengths are in cells.
///
/// A shell is a body or a cavity by the rule of nesting.hpp. A loose piece faces the side from which it can be seen.
/// Repeated triangles and shells are dropped, and so are hidden partitions that would leave the mesh open.
OrientedMesh oriented(Context& context, const TriangleMesh& mesh);

}  // namespace lacuna::detail::meshes
