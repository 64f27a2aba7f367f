#pragma once

#include <lacuna/core/scalar.hpp>
#include <lacuna/spatial/mesh_search.hpp>

#include "spatial/held_version.hpp"
#include "spatial/meshes/bvh.hpp"
#include "spatial/meshes/dipoles.hpp"
#include "spatial/meshes/slabs.hpp"

namespace lacuna::detail {

namespace meshes {

/// A triangle as the searches read it: one element, with no indices to follow and no derivatives.
template <class T>
struct Face {
  Triangle<T> corners;
  Vector<T, 3> normal;
};

/// In a kernel: records a fault, whose message names no line of the library.
inline void require_that(const Bool& condition, std::string_view failure) {
  record_requirement(variable_as<bool>(condition), failure);
}

template <class T>
SurfacePoint<T> nothing_found() {
  const Vector<T, 3> unknown = Vector<T, 3>::Constant(std::numeric_limits<T>::quiet_NaN());
  return {-1, unknown, unknown, unknown, infinity<T>};
}

}  // namespace meshes

/// What a MeshSearch holds. It has the caller's arrays, and what the last refit derived from them.
template <class T>
class SearchedMesh {
 public:
  using Points = Array<Eigen::Vector3<T>>;

  /// Between these, the squares of lengths and of their roundings neither overflow nor underflow.
  static constexpr T largest_coordinate = std::is_same_v<T, float> ? 1e18 : 1e150;
  static constexpr T smallest_size = std::is_same_v<T, float> ? 1e-12 : 1e-130;

  SearchedMesh(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles);

  enum class Shape { kept, rebuilt };
  void follow(const Points& points, Shape shape);

  /// Whether the mesh had a boundary at first, other than seams.
  [[nodiscard]] bool has_holes() const { return first_seam_ > 0; }
  /// Going through this many edges of the boundary takes about as long as an estimate from dipoles.
  static constexpr int few_edges = 256;
  [[nodiscard]] bool has_dipoles() const { return boundary_.size() > few_edges; }

  // The rest is for kernels.

  /// Each query must call one of these. They record a fault if the mesh or an argument is unfit, and the second gives
  /// whether the arguments are fit.
  void check_mesh() const;
  [[nodiscard]] Bool check_query(const Vector<T, 3>& query, const Var<T>& max_distance) const;

  [[nodiscard]] const Bvh<T>& tree() const { return tree_; }
  [[nodiscard]] meshes::Face<T> face(const Int& leaf) const;
  [[nodiscard]] meshes::Slab<T> slab(const Int& node) const { return meshes::Slab<T>::unpacked(slabs_[node]); }
  [[nodiscard]] meshes::Dipole<T> dipole(const Int& node) const { return meshes::Dipole<T>::unpacked(dipoles_[node]); }
  /// From the caller's points, and so with derivatives.
  [[nodiscard]] meshes::Triangle<T> triangle(const Int& index) const;

  /// The edges of the boundary. Those from `open_edges` on cancel each other.
  [[nodiscard]] Int boundary_edges() const { return boundary_.extent(0); }
  [[nodiscard]] Int open_edges() const { return open_edges_.value(); }
  /// The two ends, from the caller's points.
  [[nodiscard]] Matrix<double, 3, 2> boundary_edge(const Int& index) const;

 private:
  struct Topology {
    Array<Eigen::Vector3i> corners;
    Array<Eigen::Vector2i> boundary;
    int first_seam;
  };

  static Topology checked_topology(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles);
  SearchedMesh(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles, Topology topology);

  void regroup() const;
  void fit() const;
  void finish_refit() const;
  void hold_points() const;
  void check_range() const;
  void check_unchanged() const;

  Context* context_;
  Points points_;
  Array<Eigen::Vector3i> triangles_;
  Array<Eigen::Vector3i> corners_;  // a copy of the triangles, as they were at first
  Array<Eigen::Vector2i> boundary_;
  int first_seam_;
  Bvh<T> tree_;
  Array<Eigen::Vector3i> leaf_corners_;                // `corners_` in the order of the leaves
  Array<Eigen::Matrix<T, 3, 4>> faces_;                // of each leaf
  Array<typename meshes::Slab<T>::Stored> slabs_;      // of each node
  Array<typename meshes::Dipole<T>::Stored> dipoles_;  // of each node, or none
  Points fitted_points_;
  Scalar<int> open_edges_;
  // A graph or a tape can change the fitted points with no call of `follow`.
  mutable HeldVersion held_points_;
  mutable HeldVersion held_fitted_points_;
  mutable HeldVersion held_triangles_;
};

}  // namespace lacuna::detail
