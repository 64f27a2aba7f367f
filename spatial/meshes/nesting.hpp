// What each shell bounds.
//
// Shells are peeled from the outside in. Those that do not lie wholly in shells that face the other way have the depth
// 0. Without them, the same test gives the depth 1, and so on. An even depth makes a body, and an odd one a cavity.
//
// A cavity takes away only from its *hosts*, the bodies that enclose it, and counts once for each of them. Together
// they make a *family*. So a point is inside if the winding number of any one family is positive. Families share a
// *layer*, whose triangles are counted together, unless one of them could be negative where another is positive, as
// where two cavities overlap around an island.
#pragma once

#include "spatial/meshes/enclosure.hpp"

namespace lacuna::detail::meshes {

struct Nesting {
  struct Role {
    bool is_cavity = false;
    bool is_repeat = false;  ///< of another shell, which stands for both
    int layer = 0;
    int weight = 1;  ///< how often it counts in its layer
  };

  std::vector<Role> roles;  ///< for each shell
  int layer_of_loose = 0;
};

Nesting find_nesting(Context& context, const Shells& shells, const Pieces& pieces, const LoosePieces& loose);

}  // namespace lacuna::detail::meshes
