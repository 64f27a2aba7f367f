#include <lacuna/spatial/mesh_level_set.hpp>

#include "core/platform/floating_point.hpp"
#include "spatial/level_sets/tiles.hpp"
#include "spatial/meshes/edges.hpp"
#include "spatial/meshes/solid.hpp"

namespace lacuna::detail {
namespace meshes {
namespace {

using level_sets::Band;
using level_sets::TileKind;

constexpr std::string_view voxelizing = "level_set_from_mesh";

/// The cells that the band can reach.
template <class T>
Region region_around(const Band<T, 3>& band, const Eigen::AlignedBox3d& bounds) {
  if (bounds.isEmpty()) return {{}, {}};
  const Eigen::Vector3d lower = (bounds.min().array() - band.width).floor();
  const Eigen::Vector3d upper = (bounds.max().array() + band.width).ceil() + 1;
  if (const double reach = upper.cwiseMax(-lower).maxCoeff(); reach > band.farthest_cell) {
    fail("{}: the mesh reaches {:.0f} cells from cell 0, and the most is {}; move it nearer or use larger cells",
         voxelizing, reach, band.farthest_cell);
  }
  return {level_sets::point_of<3>(lower.cast<int>()),
          level_sets::tile_at<3>(level_sets::point_of<3>(upper.cast<int>()), 1).end};
}

template <class T>
class BandFiller {
  using Tiles = level_sets::TileSearch<T, 3>;
  static constexpr int smallest_side = Tiles::branching;
  static_assert(smallest_side == 4, "`cell_of` takes two bits for each axis");

 public:
  BandFiller(const Band<T, 3>& band, const Solid& solid) : band_(band), solid_(solid) {}

  void run(const Region& region) const {
    const Tiles search(band_, region, [&](const Index<3>& corner, const Int& side) { return kind_of(corner, side); });
    const Array<Eigen::Vector3i> tiles(band_.context, search.run(search.covering_side(smallest_side * smallest_side)));
    const Array<double> at_centers(band_.context, tiles.size());
    const auto measure_centers = kernel(band_.context, "level_set_centers", [&] {
      for_each(tiles, [&](Int tile) { at_centers[tile] = at_center(tiles[tile] * smallest_side, smallest_side); });
    });
    if (!solid_.has_holes()) no_grad(measure_centers);
    const auto measure_cell = [&](Int tile, Int number) {
      const Index<3> corner = tiles[tile] * smallest_side;
      const Index<3> cell = corner + cell_of(number);
      const Vector<double, 3> offset = cast<double>(cell) - center_of(corner, smallest_side);
      const Solid::Hint hint{at_centers[tile], sqrt(dot(offset, offset))};
      band_.phi[cell] = cast<T>(solid_.signed_distance(cast<double>(cell), width(), hint));
    };
    kernel(band_.context, "level_set_mesh", [&] {
      const Index<2> end(tiles.extent(0), smallest_side * smallest_side * smallest_side);
      parallel_for(Index<2>::Zero(), end, measure_cell, {.independent = true});
    })();
  }

 private:
  /// In Morton order, so that SIMD lanes take a small cube, and finish their searches together.
  static Index<3> cell_of(const Int& number) {
    return tabulate<3, 1>([&](int axis, int) { return (number >> axis & 1) | (number >> (axis + 2) & 2); });
  }

  static Vector<double, 3> center_of(const Index<3>& corner, const Int& side) {
    return cast<double>(corner).array() + 0.5 * (side - 1);
  }

  [[nodiscard]] Double width() const { return cast<double>(band_.parameter(band_.width)); }

  /// How near the surface must be to a tile's center for the band to reach the tile. The distance to the cap of a hole
  /// is an estimate, which is rough from afar.
  [[nodiscard]] Double reach_of(const Int& side) const {
    const Double reach = std::numbers::sqrt3 / 2 * (side - 1) + width();
    return solid_.has_holes() ? select(side > smallest_side, 2 * reach, reach) : reach;
  }

  [[nodiscard]] Double at_center(const Index<3>& corner, const Int& side) const {
    return solid_.signed_distance(center_of(corner, side), reach_of(side));
  }

  [[nodiscard]] Int kind_of(const Index<3>& corner, const Int& side) const {
    const Double distance = at_center(corner, side);
    return select(abs(distance) < reach_of(side), static_cast<int>(TileKind::near_surface),
                  select(distance < 0, static_cast<int>(TileKind::inside), static_cast<int>(TileKind::outside)));
  }

  const Band<T, 3>& band_;
  const Solid& solid_;
};

/// Both have the same points, in cells.
template <class T>
void voxelize(const Band<T, 3>& band, const TriangleMesh& mesh, const Array<Eigen::Vector3d>& points) {
  const Eigen::AlignedBox3d bounds =
      checked_bounds(mesh.points, mesh.elements, SearchedMesh<double>::largest_coordinate);
  const Region region = region_around(band, bounds);
  if (!region.empty()) {
    const Solid solid(band.context, mesh, points);
    if (!solid.is_plain() && points.is_differentiable() && band.phi.is_differentiable()) {
      fail(
          "{} has no derivatives for a mesh with holes or with buried parts; call it inside no_grad, or close the "
          "mesh and combine the level sets of its bodies",
          voxelizing);
    }
    BandFiller<T>(band, solid).run(region);
  }
  band.store();
}

}  // namespace
}  // namespace meshes

template <class T>
void MeshLevelSets<T>::from_mesh(const Field<T, 3>& phi, const TriangleMesh& mesh, const BandOptions& options) {
  const DefaultFloatingPoint mode;
  const level_sets::Band<T, 3> band(meshes::voxelizing, phi, options, {.scratch = false});
  TriangleMesh in_cells = mesh;
  for (Eigen::Vector3d& point : in_cells.points) point /= band.cell_size;
  const Array<Eigen::Vector3d> points(band.context, in_cells.points);
  meshes::voxelize(band, in_cells, points);
}

template <class T>
void MeshLevelSets<T>::from_arrays(const Field<T, 3>& phi, const Array<Eigen::Vector3<T>>& points,
                                   const Array<Eigen::Vector3i>& triangles, const BandOptions& options) {
  const DefaultFloatingPoint mode;
  const level_sets::Band<T, 3> band(meshes::voxelizing, phi, options, {.scratch = false});
  const Array<Eigen::Vector3d> in_cells(band.context, points.size(),
                                        {.name = "points in cells", .differentiable = points.is_differentiable()});
  kernel(band.context, "level_set_points", [&](Double cell_size) {
    for_each(points, [&](Int index) { in_cells[index] = cast<double>(points[index]) / cell_size; });
  })(band.cell_size);
  TriangleMesh mesh;
  no_grad([&] { mesh = {in_cells.to_vector(), triangles.to_vector()}; });
  meshes::voxelize(band, mesh, in_cells);
}

template struct MeshLevelSets<float>;
template struct MeshLevelSets<double>;

}  // namespace lacuna::detail
