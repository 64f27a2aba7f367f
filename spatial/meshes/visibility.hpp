#pragma once

#include <lacuna/core/context.hpp>

#include "spatial/meshes/pieces.hpp"

namespace lacuna::detail::meshes {

/// How many rays leave each side of a piece, and how many of them escape from the mesh (Takayama et al. 2014).
struct Escapes {
  int rays = 0;
  int front = 0;
  int back = 0;

  /// This many may escape from the wrong side of a piece, or from a buried one, through cracks.
  [[nodiscard]] int strays() const { return rays / 16; }
  [[nodiscard]] bool is_hidden() const { return std::max(front, back) <= strays(); }
  [[nodiscard]] bool is_clearly_from_behind() const { return back > 2 * front + strays(); }
};

/// For each piece. Lengths are in cells.
std::vector<Escapes> count_escapes(Context& context, const TriangleMesh& mesh, const Pieces& pieces);

}  // namespace lacuna::detail::meshes
