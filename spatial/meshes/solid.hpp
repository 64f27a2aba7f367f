#pragma once

#include <deque>
#include <optional>

#include <lacuna/core/mesh.hpp>

#include "spatial/meshes/body.hpp"
#include "spatial/meshes/orientation.hpp"

namespace lacuna::detail::meshes {

/// The body that a mesh stands for, whichever way its triangles face and however they cross. Lengths are in cells.
class Solid {
 public:
  /// `points` holds the points of `mesh`, and may be differentiable.
  Solid(Context& context, const TriangleMesh& mesh, const Array<Eigen::Vector3d>& points);

  [[nodiscard]] bool has_holes() const { return body_.has_holes(); }
  /// Whether the body's surface is just the mesh. Only then has `signed_distance` derivatives.
  [[nodiscard]] bool is_plain() const { return !has_holes() && !with_sheets_ && !exposed_; }

  /// An earlier result of `signed_distance`, at a point that is `apart` from the query.
  struct Hint {
    Double distance;
    Double apart;
  };

  /// In a kernel: the signed distance to the body's surface, clamped to `reach`. A hint often spares a search.
  [[nodiscard]] Double signed_distance(const Vector<double, 3>& query, const Double& reach,
                                       const Hint& hint = {0.0, infinity<double>}) const;

 private:
  [[nodiscard]] Body body() const;
  [[nodiscard]] const SearchedMesh<double>& whole() const { return with_sheets_ ? *with_sheets_ : body_; }
  [[nodiscard]] const SearchedMesh<double>& surface() const { return exposed_ ? *exposed_ : whole(); }
  [[nodiscard]] Bool contains(const Vector<double, 3>& query, const Double& depth, const Double& distance) const;
  [[nodiscard]] Double capped_distance(const Vector<double, 3>& query, const Double& reach) const;
  [[nodiscard]] Double distance_to_cap(const Vector<double, 3>& query, const Body::Depth& depth,
                                       const Double& reach) const;

  OrientedMesh mesh_;
  SearchedMesh<double> body_;
  std::deque<SearchedMesh<double>> layers_;          // if there are several
  std::optional<SearchedMesh<double>> with_sheets_;  // if there are any
  std::optional<SearchedMesh<double>> exposed_;      // if any of the mesh is buried
};

}  // namespace lacuna::detail::meshes
