// Triangles that a mesh has more than once, facing either way.
//
// Taken once each, the triangles fall into *patches*, which end where the surface ends or branches. A patch may be
// repeated as a whole, as a two-sided shell or the wall between two blocks is. Any other copy is a *stray*.
#pragma once

#include <lacuna/core/mesh.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail::meshes {

struct SiftedMesh {
  TriangleMesh mesh;
  std::vector<bool> is_two_sided;  ///< for each triangle: whether it also stands for its reverse
};

/// The mesh without its strays, and with one copy of each patch that is closed or meets no other. Two-sided blocks
/// that abut become one.
SiftedMesh without_repeats(ContextState& context, const TriangleMesh& mesh);

}  // namespace lacuna::detail::meshes
