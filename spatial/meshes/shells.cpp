#include "spatial/meshes/shells.hpp"

#include <map>

#include "core/disjoint_sets.hpp"

namespace lacuna::detail::meshes {
namespace {

/// The area of a shell's holes, as a share of its own. A cube without one face has 0.2, and a hemisphere 0.5.
constexpr double largest_holes = 0.3;

/// For each piece that has a free edge: its rim, by the names of the points.
std::map<int, std::vector<Eigen::Vector2i>> rims_of_open_pieces(const Pieces& pieces) {
  std::map<int, std::vector<Eigen::Vector2i>> rims;
  for (const std::vector<HalfEdge>& sides : pieces.rims()) {
    for (const HalfEdge& side : sides) {
      const int piece = pieces.piece_of(side.triangle);
      if (pieces.list[piece].is_closed || !pieces.list[piece].has_free_edge) continue;
      const Eigen::Vector2i ends = pieces.ends_of(side);
      rims[piece].emplace_back(pieces.name_of(ends[0]), pieces.name_of(ends[1]));
    }
  }
  return rims;
}

/// Closes each loop of a rim with a fan around its centroid. Returns the area of the fans.
double add_caps(TriangleMesh& mesh, const std::vector<Eigen::Vector2i>& rim) {
  std::map<int, int> first_edges;  // at each point
  DisjointSets loops(rim.size());
  for (int edge = 0; edge < std::ssize(rim); ++edge) {
    for (const int point : rim[edge]) loops.unite(edge, first_edges.try_emplace(point, edge).first->second);
  }
  std::map<int, std::vector<Eigen::Vector2i>> edges_of_loops;
  for (int edge = 0; edge < std::ssize(rim); ++edge) edges_of_loops[loops.find(edge)].push_back(rim[edge]);

  double area = 0;
  for (const auto& [loop, edges] : edges_of_loops) {
    Eigen::Vector3d center = Eigen::Vector3d::Zero();
    for (const Eigen::Vector2i& ends : edges) center += mesh.points[ends[0]] / static_cast<double>(edges.size());
    for (const Eigen::Vector2i& ends : edges) {
      mesh.elements.emplace_back(ends[1], ends[0], static_cast<int>(mesh.points.size()));
      area += (mesh.points[ends[0]] - center).cross(mesh.points[ends[1]] - center).norm() / 2;
    }
    mesh.points.push_back(center);
  }
  return area;
}

/// Of the triangles from `first` on.
Shell measured(const TriangleMesh& mesh, int piece, int first) {
  const Eigen::Vector3d& origin = mesh.points[mesh.elements[first][0]];
  Eigen::AlignedBox3d bounds;
  double volume = 0;
  for (const Eigen::Vector3i& corners : std::span(mesh.elements).subspan(first)) {
    const auto corner = [&](int k) { return (mesh.points[corners[k]] - origin).eval(); };
    volume += corner(0).cross(corner(1)).dot(corner(2)) / 6;
    for (const int point : corners) bounds.extend(mesh.points[point]);
  }
  return {piece, volume >= 0, std::abs(volume), bounds, first, static_cast<int>(mesh.elements.size())};
}

}  // namespace

Shells::Shells(const TriangleMesh& given, const Pieces& pieces, const std::vector<Escapes>& escapes)
    : is_loose(pieces.list.size(), true), mesh{given.points, {}} {
  const std::map<int, std::vector<Eigen::Vector2i>> rims = rims_of_open_pieces(pieces);
  for (int index = 0; index < std::ssize(pieces.list); ++index) {
    const Piece& piece = pieces.list[index];
    if (!piece.is_closed && (!piece.has_free_edge || piece.triangles.size() < 3)) continue;
    const auto first = static_cast<int>(mesh.elements.size());
    for (const int triangle : piece.triangles) mesh.elements.push_back(pieces.triangle(triangle));
    const double holes = piece.is_closed ? 0 : add_caps(mesh, rims.at(index));
    const Shell shell = measured(mesh, index, first);
    // A piece that is seen more from within than from without lines a pit in something else.
    const auto is_pit = [&](const Escapes& seen) {
      return !seen.is_hidden() && (shell.faces_out ? seen.back > seen.front : seen.front > seen.back);
    };
    if (!piece.is_closed && (holes > largest_holes * piece.area || is_pit(escapes[index]))) {
      mesh.elements.resize(first);
      continue;
    }
    if (!shell.faces_out) {
      for (Eigen::Vector3i& corners : std::span(mesh.elements).subspan(first)) corners.reverseInPlace();
    }
    is_loose[index] = false;
    list.emplace_back(shell).is_hidden = !escapes.empty() && escapes[index].is_hidden();
    if (!piece.is_two_sided) continue;
    Shell back = list.back();
    back.faces_out = !back.faces_out;
    back.is_back = true;
    list.push_back(back);
  }
}

}  // namespace lacuna::detail::meshes
