// A *shell* is a piece that encloses a volume by itself: it is closed, or its holes are small. Other pieces are
// *loose*, and bound something only together, as the fragments of a cracked surface do.
#pragma once

#include "spatial/meshes/visibility.hpp"

namespace lacuna::detail::meshes {

struct Shell {
  int piece;
  bool faces_out;
  double volume;
  Eigen::AlignedBox3d bounds;
  int first;  ///< of its triangles in `Shells::mesh`. The piece's own come before those that close its holes.
  int end;
  bool is_hidden = false;  ///< known only if some piece is open
  bool is_back = false;    ///< of a two-sided piece, whose front is the shell before
};

struct Shells {
  /// `escapes` may be empty if all the pieces are closed. No piece has been reversed yet.
  Shells(const TriangleMesh& given, const Pieces& pieces, const std::vector<Escapes>& escapes);

  std::vector<Shell> list;
  std::vector<bool> is_loose;  ///< for each piece
  TriangleMesh mesh;           ///< of all the shells, closed and facing out
};

}  // namespace lacuna::detail::meshes
