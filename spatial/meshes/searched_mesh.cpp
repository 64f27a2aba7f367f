#include "spatial/meshes/searched_mesh.hpp"

#include <lacuna/runtime/launch/interlude.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/tape/blocks.hpp>

#include "core/array/array_state.hpp"
#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "core/tracing.hpp"
#include "spatial/meshes/edges.hpp"

namespace lacuna::detail {
namespace {

using meshes::require_that;

/// Two NaNs count as equal.
template <class T>
Bool are_same(const Vector<T, 3>& a, const Vector<T, 3>& b) {
  Bool same = true;
  for (int axis = 0; axis < 3; ++axis) same = same && (a[axis] == b[axis] || (isnan(a[axis]) && isnan(b[axis])));
  return same;
}

template <class T>
Bool have_same_elements(const Array<Eigen::Vector3<T>>& a, const Array<Eigen::Vector3<T>>& b) {
  Bool same = true;
  for_each(a, [&](Int index) { same = same && are_same<T>(a[index], b[index]); });
  return same;
}

template <class T>
Bool is_within(const Vector<T, 3>& point, T largest) {
  return abs(point.x()) <= largest && abs(point.y()) <= largest && abs(point.z()) <= largest;
}

/// A fault for a NaN would leave half a refit. An infinite box reaches the root, where every query sees it.
template <class T>
Bounds<T> box_around(const meshes::Triangle<T>& corners) {
  return meshes::bounds_of<T>(
      select(isnan(corners.sum()), meshes::Triangle<T>::Constant(meshes::infinity<T>), corners));
}

template <class T>
const ContextState& context_of(const Array<T>& array) {
  return *Internals::of(array).owner()->context();
}

}  // namespace

template <class T>
auto SearchedMesh<T>::checked_topology(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles)
    -> Topology {
  const DefaultFloatingPoint mode;
  require_host("making a MeshSearch");
  ContextState& state = *Internals::of(context);
  require_same_context(state, context_of(points), "a MeshSearch and its points");
  require_same_context(state, context_of(triangles), "a MeshSearch and its triangles");
  std::vector<Eigen::Vector3d> places;
  places.reserve(points.size());
  no_grad([&] {
    for (const Eigen::Vector3<T>& point : points.to_vector()) places.emplace_back(point.template cast<double>());
  });
  const std::vector<Eigen::Vector3i> corners = triangles.to_vector();
  meshes::checked_bounds(places, corners, largest_coordinate);
  const meshes::Boundary boundary = meshes::find_boundary(state, places, corners);
  return {{context, corners, {.name = "triangles of a MeshSearch"}},
          {context, boundary.edges, {.name = "boundary of a MeshSearch"}},
          boundary.open};
}

template <class T>
SearchedMesh<T>::SearchedMesh(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles)
    : SearchedMesh(context, points, triangles, checked_topology(context, points, triangles)) {}

template <class T>
SearchedMesh<T>::SearchedMesh(Context& context, const Points& points, const Array<Eigen::Vector3i>& triangles,
                              Topology topology)
    : context_(&context),
      points_(points),
      triangles_(triangles),
      corners_(std::move(topology.corners)),
      boundary_(std::move(topology.boundary)),
      first_seam_(topology.first_seam),
      tree_(context, corners_.size(0)),
      leaf_corners_(context, corners_.size(), {.name = "corners of a MeshSearch"}),
      faces_(context, corners_.size(), {.name = "faces of a MeshSearch"}),
      slabs_(context, 2 * corners_.size(), {.name = "slabs of a MeshSearch"}),
      dipoles_(context, has_dipoles() ? slabs_.size() : 0, {.name = "dipoles of a MeshSearch"}),
      fitted_points_(context, points.size(), {.name = "points of a MeshSearch"}),
      open_edges_(context, {.name = "open edges of a MeshSearch"}) {
  regroup();
  fit();
  finish_refit();
  held_triangles_.hold(Internals::of(triangles_));
}

template <class T>
void SearchedMesh<T>::follow(const Points& points, Shape shape) {
  require_same_context(context_of(corners_), context_of(points), "a MeshSearch and its points");
  if (!Internals::of(points).owner()->is_placeholder() && points.size() != fitted_points_.size()) {
    fail("a MeshSearch of {} points cannot follow {}; make a new one", fitted_points_.size(),
         Internals::of(points).describe());
  }
  points_ = points;
  held_fitted_points_.release();
  if (shape == Shape::rebuilt) regroup();
  fit();
  finish_refit();
}

template <class T>
void SearchedMesh<T>::regroup() const {
  tree_.regroup([&](const Int& index) { return box_around<T>(stop_gradient(triangle(index))); });
  kernel(*context_, "(mesh corners)",
         [&] { for_each(leaf_corners_, [&](Int leaf) { leaf_corners_[leaf] = corners_[tree_.primitive(leaf)]; }); })();
}

/// Memory bounds the speed, so all that a node has is updated at once.
template <class T>
void SearchedMesh<T>::fit() const {
  const auto fit_leaf = [&](const Int& leaf) {
    const meshes::Triangle<T> corners = stop_gradient(meshes::gathered(points_, leaf_corners_[leaf]));
    const Vector<T, 3> normal = cast<T>(meshes::normal_of(cast<double>(corners), meshes::epsilon<T>));
    Matrix<T, 3, 4> face;
    face << corners, normal;
    faces_[leaf] = face;
    slabs_[tree_.leaves() + leaf] = meshes::slab_of(corners, normal).packed();
    if (has_dipoles()) dipoles_[tree_.leaves() + leaf] = meshes::Dipole<T>::of(corners, normal).packed();
    return box_around(corners);
  };
  tree_.fit(fit_leaf, [&](const Int& node, const std::array<Bounds<T>, 2>& boxes) {
    slabs_[node] = meshes::merged<T>({slab(2 * node), slab(2 * node + 1)}, boxes).packed();
    if (has_dipoles()) dipoles_[node] = dipole(2 * node).merged(dipole(2 * node + 1)).packed();
  });
}

template <class T>
void SearchedMesh<T>::finish_refit() const {
  const auto update = kernel(*context_, "(mesh seams)", [&](Int first_seam) {
    require_that(points_.extent(0) == fitted_points_.extent(0), "a MeshSearch cannot follow another number of points");
    for_each(fitted_points_, [&](Int index) { fitted_points_[index] = stop_gradient(points_[index]); });
    Bool is_torn = false;
    parallel_for((boundary_edges() - first_seam) / 2, [&](Int seam) {
      const Matrix<double, 3, 2> one = stop_gradient(boundary_edge(first_seam + 2 * seam));
      const Matrix<double, 3, 2> other = stop_gradient(boundary_edge(first_seam + 2 * seam + 1));
      is_torn = is_torn || !(are_same<double>(one.col(0), other.col(1)) && are_same<double>(one.col(1), other.col(0)));
    });
    open_edges_.value() = select(is_torn, boundary_edges(), first_seam);
    check_range();
  });
  update(first_seam_);
  if (active_recorder() == nullptr) hold_points();
}

/// The root's box also tells of a refit that failed.
template <class T>
void SearchedMesh<T>::check_range() const {
  static const std::string too_large = fmt::format(
      "a point of a MeshSearch is not finite, or is beyond {:.0e}; mend it or use a larger unit of length, and refit",
      largest_coordinate);
  static const std::string too_small =
      fmt::format("the mesh of a MeshSearch is under {:.0e} across; use a smaller unit of length", smallest_size);
  if (tree_.size() == 0) return;
  const Bounds<T> all = tree_.box(1);
  require_that(is_within(all.lower, largest_coordinate) && is_within(all.upper, largest_coordinate), too_large);
  const Var<T> size = meshes::magnitude<T, 3, 1>(all.upper - all.lower);
  require_that(size == 0 || size >= smallest_size, too_small);
}

template <class T>
void SearchedMesh<T>::hold_points() const {
  held_points_.hold(Internals::of(points_));
  held_fitted_points_.hold(Internals::of(fitted_points_));
}

template <class T>
void SearchedMesh<T>::check_unchanged() const {
  constexpr std::string_view moved =
      "the points of a MeshSearch have changed since its last refit; call refit before the query, or make the search "
      "from a clone to keep the mesh as it was";
  constexpr std::string_view rejoined = "the triangles of a MeshSearch have changed; make a new search";
  constexpr const char* name = "(mesh check)";
  if (active_tracer() == nullptr) fail("the queries of a MeshSearch can be called only inside a kernel");
  if (is_written_before_query(Internals::of(points_))) fail("{}: {}", active_tracer()->arguments().describe(), moved);
  if (is_written_before_query(Internals::of(triangles_)))
    fail("{}: {}", active_tracer()->arguments().describe(), rejoined);
  if (active_recorder() != nullptr) {
    return before_this_launch(kernel(*context_, name, [&] {
      require_that(have_same_elements(points_, fitted_points_), moved);
      require_that(have_same_elements(triangles_, corners_), rejoined);
    }));
  }
  // A step that a checkpoint repeats was checked the first time, and its state may lack the fitted points.
  if (is_going_backward() && is_repeating()) return;
  const auto compare = [&](const auto& now, const auto& before, std::string_view failure) {
    before_this_launch([&] {
      const Unrecorded unseen;
      if (!kernel(*context_, name, [&] { return have_same_elements(now, before); })()) fail("{}", failure);
    });
  };
  if (!held_points_.is_current(Internals::of(points_)) ||
      !held_fitted_points_.is_current(Internals::of(fitted_points_))) {
    compare(points_, fitted_points_, moved);
    hold_points();
  }
  if (!held_triangles_.is_current(Internals::of(triangles_))) {
    compare(triangles_, corners_, rejoined);
    held_triangles_.hold(Internals::of(triangles_));
  }
}

template <class T>
void SearchedMesh<T>::check_mesh() const {
  check_unchanged();
  check_range();
}

template <class T>
Bool SearchedMesh<T>::check_query(const Vector<T, 3>& query, const Var<T>& max_distance) const {
  static const std::string too_far =
      fmt::format("the point of a mesh query is not finite, or is beyond {:.0e}", largest_coordinate);
  check_mesh();
  const Bool is_in_range = is_within<T>(stop_gradient(query), largest_coordinate);
  const Bool has_reach = stop_gradient(max_distance) >= 0;
  require_that(is_in_range, too_far);
  require_that(has_reach, "the max_distance of a mesh query is negative or NaN");
  return is_in_range && has_reach;
}

template <class T>
meshes::Face<T> SearchedMesh<T>::face(const Int& leaf) const {
  const Matrix<T, 3, 4> columns = faces_[leaf];
  return {columns.template leftCols<3>(), columns.col(3)};
}

template <class T>
meshes::Triangle<T> SearchedMesh<T>::triangle(const Int& index) const {
  return meshes::gathered(points_, corners_[index]);
}

template <class T>
Matrix<double, 3, 2> SearchedMesh<T>::boundary_edge(const Int& index) const {
  const Index<2> ends = boundary_[index];
  Matrix<double, 3, 2> result;
  for (int end = 0; end < 2; ++end) result.col(end) = cast<double>(points_[ends[end]]);
  return result;
}

template class SearchedMesh<float>;
template class SearchedMesh<double>;

}  // namespace lacuna::detail
