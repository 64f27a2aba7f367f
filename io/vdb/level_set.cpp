#include <Eigen/Geometry>
#include <openvdb/tools/MeshToVolume.h>

#include <map>

#include <lacuna/io/level_set.hpp>

#include "core/platform/floating_point.hpp"
#include "core/tracing.hpp"
#include "io/vdb/band_nodes.hpp"
#include "io/vdb/convert.hpp"

namespace lacuna::detail {
namespace {

using Points = Eigen::Map<const Eigen::Matrix3Xd>;
using Triangles = Eigen::Map<const Eigen::Matrix3Xi>;

/// OpenVDB takes the points as floats, counted in cells. Within this range the rounding is under 1/128 of a cell.
constexpr double farthest_cell = 1 << 17;

/// Around the points that the triangles use.
Eigen::AlignedBox3d checked_bounds(const Points& points, const Triangles& triangles) {
  Eigen::AlignedBox3d bounds;
  for (Eigen::Index triangle = 0; triangle < triangles.cols(); ++triangle) {
    for (const int corner : triangles.col(triangle)) {
      if (corner < 0 || corner >= points.cols())
        fail("triangle {} has the corner {}, and the mesh has {} points", triangle, corner, points.cols());
      if (!points.col(corner).allFinite()) fail("point {} of the mesh is not finite", corner);
      bounds.extend(points.col(corner));
    }
  }
  return bounds;
}

double choose_voxel_size(const Eigen::AlignedBox3d& bounds, const LevelSetOptions& options) {
  constexpr int default_cells = 128;
  if (!options.voxel_size && (bounds.isEmpty() || bounds.sizes().isZero(0)))
    fail("the mesh has no triangle of any size, from which to choose a voxel size");
  const double size = options.voxel_size ? *options.voxel_size : bounds.sizes().maxCoeff() / default_cells;
  if (!(size > 0 && std::isfinite(static_cast<float>(size * options.half_width))))
    fail("a voxel size must be positive and fit a float, not {}", size);
  const double reach = bounds.isEmpty() ? 0 : bounds.max().cwiseMax(-bounds.min()).maxCoeff() / size;
  if (reach > farthest_cell) {
    fail("the mesh reaches {:.0f} cells from its origin, and the most is {}; move it nearer or use larger cells", reach,
         farthest_cell);
  }
  return size;
}

std::int64_t count_open_edges(const Points& points, const Triangles& triangles) {
  std::map<std::array<double, 3>, int> first_at;
  std::vector<int> welded;
  welded.reserve(triangles.size());
  for (const int corner : triangles.reshaped())
    welded.push_back(
        first_at.try_emplace({points(0, corner), points(1, corner), points(2, corner)}, corner).first->second);

  std::vector<std::pair<int, int>> edges;
  for (std::size_t k = 0; k < welded.size(); ++k) {
    const int next = welded[k % 3 == 2 ? k - 2 : k + 1];
    if (welded[k] != next) edges.emplace_back(std::minmax(welded[k], next));
  }
  std::ranges::sort(edges);
  std::int64_t open = 0;
  for (auto first = edges.begin(); first != edges.end();) {
    const auto end = std::upper_bound(first, edges.end(), *first);
    open += (end - first) % 2;
    first = end;
  }
  return open;
}

/// Of one tree of floats.
std::int64_t tree_bytes(const NodeCounts& nodes) {
  return nodes.leaves * std::int64_t{sizeof(VdbLeaf) + VdbLeaf::SIZE * sizeof(float)} +
         nodes.lower_nodes * std::int64_t{sizeof(VdbLower)} + nodes.upper_nodes * std::int64_t{sizeof(VdbUpper)};
}

/// OpenVDB keeps trees of distances, of nearest triangles and of masks, and each thread has overlapping parts of each.
/// The C library holds on to the memory that the threads free, so it all still counts while the result is copied.
void reserve_for_band(Reservation& reservation, const MemoryBudget& budget, const std::string& purpose,
                      std::span<const openvdb::Vec3s> points, std::span<const openvdb::Vec3I> triangles,
                      double half_width) {
  constexpr int working_trees = 4;
  const auto require_room = [&](const NodeCounts& nodes) {
    const std::int64_t with_result = (working_trees + 1) * tree_bytes(nodes);
    budget.require(with_result, purpose);
    reservation.require_from_system(with_result);
  };
  const NodeCounts nodes = count_band_nodes(points, triangles, half_width, require_room);
  require_room(nodes);
  reservation.add(working_trees * tree_bytes(nodes));
}

}  // namespace

MeshLevelSet to_level_set(Context& context, std::span<const double> coordinates, std::span<const int> corners,
                          const LevelSetOptions& options) {
  const DefaultFloatingPoint mode;
  require_host("to_level_set");
  const Points points(coordinates.data(), 3, std::ssize(coordinates) / 3);
  const Triangles triangles(corners.data(), 3, std::ssize(corners) / 3);
  if (!(options.half_width >= 1 && options.half_width <= farthest_cell))
    fail("half_width must be from 1 to {} cells, not {}", farthest_cell, options.half_width);
  const double voxel_size = choose_voxel_size(checked_bounds(points, triangles), options);
  (void)VolumeTransform(voxel_size);  // checks that OpenVDB can take it

  MeshLevelSet result;
  result.open_edges = count_open_edges(points, triangles);
  if (result.open_edges > 0 && !options.allow_holes)
    fail("the mesh has {} open edges, so it may have no inside; close it, or set allow_holes", result.open_edges);
  ContextState& state = *Internals::of(context);
  const std::string purpose = fmt::format("making a level set with cells of {}", voxel_size);
  run_openvdb(state, purpose, [&] {
    std::vector<openvdb::Vec3s> cells;
    std::vector<openvdb::Vec3I> faces;
    for (const auto& point : points.colwise()) cells.emplace_back(openvdb::Vec3d(point.data()) / voxel_size);
    for (const auto& triangle : triangles.colwise()) faces.emplace_back(triangle[0], triangle[1], triangle[2]);
    Reservation reservation(state.memory(), purpose);
    reserve_for_band(reservation, *state.memory(), purpose, cells, faces, options.half_width);
    openvdb::initialize();
    openvdb::util::NullInterrupter interrupter;
    const auto width = static_cast<float>(options.half_width);
    const auto grid = openvdb::tools::meshToVolume<openvdb::FloatGrid>(
        interrupter, openvdb::tools::QuadAndTriangleDataAdapter(cells, faces),
        *openvdb::math::Transform::createLinearTransform(voxel_size), width, width);
    grid->setName("surface");
    // Beyond the band, only the sign has a meaning.
    static_cast<Volume<float>&>(result) = from_grid<float>(context, *grid, options.place_fields, OtherInactive::drop);
  });
  return result;
}

}  // namespace lacuna::detail
