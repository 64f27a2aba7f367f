// A triangle can pass from exposed to buried only along a *cut*, where another one meets it. So each triangle is split
// along the lines of its cuts, and each part is kept or dropped as a whole. The parts need not fit their neighbours,
// which spares the exact arithmetic of a Boolean operation.
#include "spatial/meshes/exposure.hpp"

#include <lacuna/numerics/scan.hpp>
#include <lacuna/runtime/launch/kernel.hpp>

#include "spatial/meshes/cuts.hpp"

namespace lacuna::detail::meshes {
namespace {

using Cut = Eigen::Matrix<double, 3, 2>;

struct CutLists {
  std::vector<int> starts;  // for each triangle, and one more
  std::vector<Cut> cuts;
};

CutLists find_cuts(Context& context, const SearchedMesh<double>& mesh) {
  const Bvh<double>& tree = mesh.tree();
  const Array<int> starts(context, tree.size() + 1);
  // The first launch has no room, and only counts. The second skips the triangles that have no cut.
  const auto search = kernel(context, "(mesh cuts)", [&](Array<Cut> cuts) {
    const Bool is_counting = cuts.extent(0) == 0;
    const auto cut_face = [&](Int leaf) {
      const Int index = tree.primitive(leaf);
      Int next = starts[index];
      if_(!is_counting && next == starts[index + 1], [] { continue_(); });
      for_each_cut(mesh, leaf, [&](const Matrix<double, 3, 2>& cut) {
        if_(!is_counting, [&] { cuts[next] = cut; });
        next += 1;
      });
      if_(is_counting, [&] { starts[index] = next; });
    };
    parallel_for(tree.leaves(), cut_face, {.independent = true});
  });
  search(Array<Cut>(context, 0));
  const Array<Cut> cuts(context, exclusive_scan(starts, starts), {.name = "cuts of a mesh"});
  if (cuts.size() > 0) search(cuts);
  return {starts.to_vector(), cuts.to_vector()};
}

/// A convex polygon, and the cuts that lie in it.
struct Polygon {
  std::vector<Eigen::Vector3d> corners;
  std::vector<Cut> cuts;
};

/// The part on the side of a line that `across` points to. Cuts along the line are left out.
Polygon clipped(const Polygon& polygon, const Eigen::Vector3d& on_line, const Eigen::Vector3d& across) {
  const auto depth = [&](const Eigen::Vector3d& point) {
    const double exact = across.dot(point - on_line);
    return std::abs(exact) > shortest_cut ? exact : 0;
  };
  const auto crossing = [&](const Eigen::Vector3d& from, const Eigen::Vector3d& to) -> Eigen::Vector3d {
    return from + depth(from) / (depth(from) - depth(to)) * (to - from);
  };
  Polygon part;
  for (std::size_t k = 0; k < polygon.corners.size(); ++k) {
    const Eigen::Vector3d& from = polygon.corners[k];
    const Eigen::Vector3d& to = polygon.corners[(k + 1) % polygon.corners.size()];
    if (depth(from) >= 0) part.corners.push_back(from);
    if (depth(from) * depth(to) < 0) part.corners.push_back(crossing(from, to));
  }
  for (Cut cut : polygon.cuts) {
    if (depth(cut.col(0)) < depth(cut.col(1))) cut.col(0).swap(cut.col(1));
    if (depth(cut.col(0)) <= 0) continue;
    if (depth(cut.col(1)) < 0) cut.col(1) = crossing(cut.col(0), cut.col(1));
    part.cuts.push_back(cut);
  }
  return part;
}

/// Adds the parts of a triangle to the mesh, by a binary space partition.
void add_parts(TriangleMesh& mesh, Polygon triangle) {
  const auto& corners = triangle.corners;
  const Eigen::Vector3d normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalized();
  std::vector<Polygon> pending{std::move(triangle)};
  while (!pending.empty()) {
    Polygon polygon = std::move(pending.back());
    pending.pop_back();
    if (polygon.cuts.empty()) {
      const int first = static_cast<int>(mesh.points.size());
      mesh.points.insert(mesh.points.end(), polygon.corners.begin(), polygon.corners.end());
      for (int k = 2; k < std::ssize(polygon.corners); ++k) mesh.elements.emplace_back(first, first + k - 1, first + k);
      continue;
    }
    const auto middle = polygon.cuts.begin() + std::ssize(polygon.cuts) / 2;
    const Cut cut = *middle;  // NOLINT(performance-unnecessary-copy-initialization): it is erased next
    polygon.cuts.erase(middle);
    const Eigen::Vector3d across = normal.cross(cut.col(1) - cut.col(0));
    if (across.norm() < shortest_cut) {
      pending.push_back(std::move(polygon));
      continue;
    }
    for (const double side : {-1, 1}) pending.push_back(clipped(polygon, cut.col(0), side * across.normalized()));
  }
}

struct Parts {
  TriangleMesh mesh;
  std::vector<int> is_wall;
  std::vector<int> is_cut;  // from a larger triangle
};

Parts split_along_cuts(const TriangleMesh& mesh, const CutLists& lists, const std::vector<bool>& is_wall) {
  Parts parts{{mesh.points, {}}, {}, {}};
  for (std::size_t index = 0; index < mesh.elements.size(); ++index) {
    const Eigen::Vector3i& corners = mesh.elements[index];
    const bool is_whole = lists.starts[index] == lists.starts[index + 1];
    if (is_whole) {
      parts.mesh.elements.push_back(corners);
    } else {
      add_parts(parts.mesh, {{mesh.points[corners[0]], mesh.points[corners[1]], mesh.points[corners[2]]},
                             {lists.cuts.begin() + lists.starts[index], lists.cuts.begin() + lists.starts[index + 1]}});
    }
    parts.is_wall.resize(parts.mesh.elements.size(), index < is_wall.size() && is_wall[index] ? 1 : 0);
    parts.is_cut.resize(parts.mesh.elements.size(), is_whole ? 0 : 1);
  }
  return parts;
}

/// Whether the places that are `clearance` from both sides of a triangle are inside or, for a wall, both outside.
Bool is_buried_at(const Body& body, const Vector<double, 3>& place, const Vector<double, 3>& normal,
                  const Double& clearance, const Bool& insists, const Bool& is_wall) {
  Int inside = 0;
  Int outside = 0;
  for_range(0, 2, [&](Int side) {
    const Double depth = body.depth(place + clearance * ((1.0 - 2 * side) * normal + aside()), insists).value;
    inside += cast<int>(depth > 0);
    outside += cast<int>(depth < 0 && is_wall);
    if_(inside + outside == 0, [] { break_(); });
  });
  return inside == 2 || outside == 2;
}

/// Two places out of three decide, since another surface may touch a triangle at any one.
///
/// All three places of a sliver may be within a hairline of the surface while its tip is deep inside, so a sliver is
/// also probed more closely. Cracks leave many slivers whose winding numbers are near 1/2; those may stay.
///
/// A sliver along a sharp edge has the outside a hairline from both its sides, so a wall that is one is probed only in
/// proportion to its width. But cuts leave slivers as thin as the rounding of a seam, and those get the whole hairline.
Bool is_buried(const Body& body, const Triangle<double>& triangle, const Bool& is_wall, const Bool& is_cut) {
  constexpr double sliver_width = 0.1;
  const Vector<double, 3> u = edge_from(triangle, 0);
  const Vector<double, 3> v = edge_from(triangle, 1);
  const Double width = magnitude<double, 3, 1>(u.cross(v)) / greater(magnitude(u), magnitude(v));
  const Bool is_wide = width > sliver_width;
  const Vector<double, 3> normal = normal_of(triangle);
  Int exposed_places = 0;
  for_range(0, 3, [&](Int corner) {
    Vector<double, 3> weights;
    for (int k = 0; k < 3; ++k) weights[k] = select(corner == k, 0.6, 0.2);
    Bool is_covered = false;
    for_range(0, select(is_wide, 1, select(is_wall && width > 0, 3, 2)), [&](Int attempt) {
      const Double closer = select(attempt == 1, Double(shortest_cut), width * (hairline / sliver_width));
      is_covered = is_buried_at(body, triangle * weights, normal, select(attempt == 0, Double(hairline), closer),
                                is_wide, is_wall && (is_wide || is_cut || attempt > 0));
      if_(is_covered, [] { break_(); });
    });
    exposed_places += cast<int>(!is_covered);
    if_(exposed_places == 2, [] { break_(); });
  });
  return exposed_places < 2;
}

std::vector<bool> find_buried(Context& context, const Parts& parts, const Body& body) {
  const Array<Eigen::Vector3d> points(context, parts.mesh.points);
  const Array<Eigen::Vector3i> triangles(context, parts.mesh.elements);
  const Array<int> is_wall(context, parts.is_wall);
  const Array<int> is_cut(context, parts.is_cut);
  const Array<bool> flags(context, triangles.size());
  kernel(context, "(mesh burial)", [&] {
    for_each(triangles, [&](Int index) {
      flags[index] = is_buried(body, gathered(points, triangles[index]), is_wall[index] != 0, is_cut[index] != 0);
    });
  })();
  return flags.to_vector();
}

}  // namespace

std::optional<TriangleMesh> exposed_surface(Context& context, const TriangleMesh& mesh,
                                            const SearchedMesh<double>& search, const Body& body,
                                            const std::vector<bool>& is_wall) {
  Parts all = split_along_cuts(mesh, find_cuts(context, search), is_wall);
  const std::vector<bool> buried = find_buried(context, all, body);
  TriangleMesh parts = std::move(all.mesh);
  std::size_t kept = 0;
  for (std::size_t index = 0; index < buried.size(); ++index) {
    if (!buried[index]) parts.elements[kept++] = parts.elements[index];
  }
  if (kept == buried.size()) return std::nullopt;
  parts.elements.resize(kept);
  return parts;
}

}  // namespace lacuna::detail::meshes
