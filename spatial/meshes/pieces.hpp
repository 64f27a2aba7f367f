// A mesh falls into *pieces*, within which triangles join two to an edge. Points at the same place count as one.
// Where more meet at an edge, those join that share their indices, or that belong to one copy of a repeated surface.
#pragma once

#include <lacuna/core/mesh.hpp>

#include "spatial/meshes/edges.hpp"

namespace lacuna::detail::meshes {

/// A triangle's normal, as long as twice its area.
inline Eigen::Vector3d across(const TriangleMesh& mesh, const Eigen::Vector3i& corners) {
  const Eigen::Vector3d& first = mesh.points[corners[0]];
  return (mesh.points[corners[1]] - first).cross(mesh.points[corners[2]] - first);
}

struct Piece {
  std::vector<int> triangles;
  double area = 0;
  bool is_closed = true;
  bool has_free_edge = false;  // that no other triangle has
  bool faces_out = true;       // of its own volume, which for an open piece is a cone from one of its points
  bool is_two_sided = false;   // it also stands for its reverse
  bool is_reversed = false;    // from the way that `Pieces::triangle` first gave it
};

class Pieces {
 public:
  /// Turns the triangles of each piece the way that most of its area faces. A closed piece with no clear majority is
  /// turned to face out.
  /// `is_two_sided` is empty, or as in SiftedMesh.
  Pieces(ContextState& context, const TriangleMesh& mesh, const std::vector<bool>& is_two_sided = {});

  /// False if no triangle is at the place of another.
  [[nodiscard]] bool may_have_repeats() const { return may_have_repeats_; }

  /// With its corners in the order that its piece now has.
  [[nodiscard]] Eigen::Vector3i triangle(int index) const;
  [[nodiscard]] int piece_of(int triangle) const { return piece_of_[triangle]; }
  /// The first point that is at the same place.
  [[nodiscard]] int name_of(int point) const { return names_[point]; }
  /// Of the corner that is opposite the side.
  [[nodiscard]] int third_name(const HalfEdge& side) const;
  /// For each edge that has some, the half-edges that are joined to no other.
  [[nodiscard]] const std::vector<std::vector<HalfEdge>>& rims() const { return rims_; }
  /// The two points of a half-edge, in the order that its piece now has.
  [[nodiscard]] Eigen::Vector2i ends_of(const HalfEdge& side) const;
  /// 1 if the half-edge now runs up, and -1 if it runs down.
  [[nodiscard]] int direction(const HalfEdge& side) const;

  /// Which of the candidates leave the mesh open: more triangles now run one way than the other along one of their
  /// edges. If it is enough that one goes, as the partition of a cavity, then its neighbours stay.
  [[nodiscard]] std::vector<bool> find_surplus(std::vector<int> candidates) const;

  std::vector<Piece> list;

 private:
  /// Up to three neighbours of a triangle, each with whether the two disagree.
  struct Links {
    int count = 0;
    std::array<std::pair<int, bool>, 3> to;
  };

  void join(const HalfEdge& one, const HalfEdge& other, std::vector<Links>& links) const;
  void join_in_pairs(std::span<const HalfEdge> sides, std::vector<Links>& links);
  void flood(int seed, const std::vector<Links>& links);
  void follow_majority(Piece& piece);

  const TriangleMesh& mesh_;
  std::vector<int> names_;
  std::vector<std::vector<HalfEdge>> rims_;
  std::vector<int> piece_of_;
  std::vector<bool> is_turned_;
  bool may_have_repeats_ = false;
};

}  // namespace lacuna::detail::meshes
