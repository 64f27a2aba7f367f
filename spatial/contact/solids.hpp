// A body that starts wholly inside another meets none of its triangles. That is fine in a closed container, and wrong
// in a solid. The triangles cannot tell those apart, but the energy can: a solid is filled with tetrahedra.
#pragma once

#include "spatial/contact/surface.hpp"
#include "spatial/meshes/bvh.hpp"

namespace lacuna::detail::contact {

/// The *solids* of an energy: connected elements of four nodes, all of whose outer faces are triangles of contact. That
/// leaves out the hinges of a cloth.
class Solids {
 public:
  /// `corners` and `fixed` are as for a Surface. Each of `terms` has four nodes for each element.
  Solids(Context& context, std::span<const int> corners, std::span<const int> fixed,
         const std::vector<std::span<const int>>& terms);

  /// Names a node that is in a solid other than its own, or is empty. No triangles intersect at `x`, so one node stands
  /// for each connected surface.
  [[nodiscard]] std::string find_buried(const Points& x);

 private:
  Context& context_;
  int count_ = 0;  // of the tetrahedra. With none, the arrays are not made.
  Array<Eigen::Vector4i> tetrahedra_;
  Array<Eigen::Vector2i> owners_;    // for each node: its solid or else itself, and 1 if it is fixed or else 0
  Array<int> samples_;               // a node of each surface, free if it has any such
  std::optional<Bvh<double>> tree_;  // of the tetrahedra
};

}  // namespace lacuna::detail::contact
