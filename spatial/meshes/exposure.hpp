#pragma once

#include <optional>

#include <lacuna/core/mesh.hpp>

#include "spatial/meshes/body.hpp"

namespace lacuna::detail::meshes {

/// What is left of a mesh without the parts that have the inside on both sides, as where bodies overlap or abut, or
/// that lie between cavities. Gives nothing if there are no such parts. The result serves only for distances: its
/// triangles do not join. Lengths are in cells, and `search` is that of `mesh`. `is_wall` is as in OrientedMesh.
std::optional<TriangleMesh> exposed_surface(Context& context, const TriangleMesh& mesh,
                                            const SearchedMesh<double>& search, const Body& body,
                                            const std::vector<bool>& is_wall);

}  // namespace lacuna::detail::meshes
