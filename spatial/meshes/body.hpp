#pragma once

#include "spatial/meshes/inside.hpp"

namespace lacuna::detail::meshes {

/// Add this to a triangle's normal to leave it, or the way could stay in a gap that stands on the triangle.
inline Eigen::Vector3d aside() { return {0.13, 0.19, 0.31}; }

/// In a kernel: decides what is inside an oriented mesh.
struct Body {
  std::vector<const SearchedMesh<double>*> layers;

  struct Depth {
    Double value;  ///< by how much the greatest winding number of a layer is above 1/2
    Bool is_exact;
    Int layer;
  };

  /// Unless it `insists`, the value may be NaN.
  [[nodiscard]] Depth depth(const Vector<double, 3>& query, const Bool& insists = true) const {
    Depth deepest{-infinity<double>, true, 0};
    for (int layer = 0; layer < std::ssize(layers); ++layer) {
      const RoughWinding winding = rough_winding(*layers[layer], query, insists);
      const Bool is_deeper = winding.value - 0.5 > deepest.value || isnan(winding.value);
      deepest = {select(is_deeper, winding.value - 0.5, deepest.value),
                 select(is_deeper, winding.is_exact, deepest.is_exact), select(is_deeper, layer, deepest.layer)};
    }
    return deepest;
  }

  [[nodiscard]] Bool holds(const Vector<double, 3>& query) const { return depth(query).value > 0; }

  /// Of a depth that was found at the query.
  [[nodiscard]] Vector<double, 3> gradient(const Vector<double, 3>& query, const Depth& depth) const {
    Vector<double, 3> result;
    for (int layer = 0; layer < std::ssize(layers); ++layer)
      if_(depth.layer == layer, [&] { result = winding_gradient(*layers[layer], query); });
    return result;
  }
};

}  // namespace lacuna::detail::meshes
