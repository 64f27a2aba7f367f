#pragma once

#include <set>

#include "tests/spatial/meshes/fixture.hpp"

namespace lacuna::testing {

using Boxes = std::vector<Eigen::AlignedBox3d>;

inline Eigen::AlignedBox3d box(const Eigen::Vector3d& lower, const Eigen::Vector3d& upper) { return {lower, upper}; }

inline TriangleMesh mesh_of(const Boxes& boxes) {
  TriangleMesh mesh;
  for (const Eigen::AlignedBox3d& each : boxes) mesh = joined(mesh, box_mesh(each.min(), each.max()));
  return mesh;
}

/// The boxes' planes cut space into bricks, each of which is all inside or all outside. This gives the faces between
/// the two kinds.
inline TriangleMesh surface_where(const Boxes& boxes, const std::function<bool(const Eigen::Vector3d&)>& is_inside) {
  std::array<std::set<double>, 3> planes;
  for (const Eigen::AlignedBox3d& each : boxes) {
    for (int axis = 0; axis < 3; ++axis) planes[axis].insert({each.min()[axis], each.max()[axis]});
  }
  TriangleMesh surface;
  for (auto x = planes[0].begin(); std::next(x) != planes[0].end(); ++x) {
    for (auto y = planes[1].begin(); std::next(y) != planes[1].end(); ++y) {
      for (auto z = planes[2].begin(); std::next(z) != planes[2].end(); ++z) {
        const Eigen::AlignedBox3d brick = box({*x, *y, *z}, {*std::next(x), *std::next(y), *std::next(z)});
        if (!is_inside(brick.center())) continue;
        TriangleMesh sides = mesh_of({brick});
        std::erase_if(sides.elements, [&](const Eigen::Vector3i& corners) {
          const Eigen::Vector3d middle =
              (sides.points[corners[0]] + sides.points[corners[1]] + sides.points[corners[2]]) / 3;
          return is_inside(middle + 1e-6 * (middle - brick.center()));
        });
        surface = joined(surface, sides);
      }
    }
  }
  return surface;
}

inline TriangleMesh surface_of(const Boxes& bodies, const Boxes& cavities = {}) {
  Boxes all = bodies;
  all.insert(all.end(), cavities.begin(), cavities.end());
  return surface_where(all, [&](const Eigen::Vector3d& point) {
    const auto holds = [&](const Eigen::AlignedBox3d& each) { return each.contains(point); };
    return std::ranges::count_if(bodies, holds) > std::ranges::count_if(cavities, holds);
  });
}

class MeshToLevelSet : public ::testing::Test {
 protected:
  MeshToLevelSet() {
    Layout<3> layout;
    phi = layout.root().hash().bitmasked(8).place<double>("phi",
                                                          {.background = 2, .interior = -2, .differentiable = true});
    tree = layout.finalize(context);
  }

  /// At a sample of the cells around the origin, the level set of `mesh` is the signed distance to `surface`.
  void expect_distances(const TriangleMesh& mesh, const TriangleMesh& surface, double tolerance = 1e-9) {
    level_set_from_mesh(phi, mesh);
    for (int n = 0; n < 17 * 17 * 17; n += 7) {
      const Eigen::Vector3i cell(n % 17 - 8, n / 17 % 17 - 8, n / 289 - 8);
      const double distance = std::min(brute_distance(surface, cell.cast<double>()), 2.0);
      const double sign = brute_winding_number(surface, cell.cast<double>()) > 0.5 ? -1 : 1;
      ASSERT_NEAR(phi.read(cell), sign * distance, tolerance) << cell.transpose();
      if (distance < 2 && distance > 2 - tolerance) continue;
      ASSERT_EQ(tree.is_active(phi.node(), cell), distance < 2 || std::abs(phi.read(cell)) < 2) << cell.transpose();
    }
  }

  Context& context = shared_context();
  Field<double, 3> phi;
  Tree<3> tree;
  const Eigen::Affine3d turn{Eigen::AngleAxisd(0.7, Eigen::Vector3d(1, 2, 3).normalized())};
  const Boxes outer{box({-7, -7, -7}, {7, 7, 7})};
  const Boxes inner{box({-3, -3, -3.5}, {3, 4, 3})};
};

}  // namespace lacuna::testing
