// The generalized winding number (Jacobson, Kavan and Sorkine-Hornung 2013), with no approximation.
//
// Hang a curtain from each edge of the boundary, straight down to infinity. That closes the mesh, and the winding
// number of a closed mesh is how often it crosses a ray, counted with signs. A ray that goes straight up misses the
// curtains. So the mesh's winding number is that ray's crossings, less the solid angle of the curtains.
//
// The two parts jump where the ray meets an edge, and the jumps must cancel. So both ask `side_of_edge`, whose answer
// is exact.
#pragma once

#include <numbers>

#include <lacuna/runtime/trace/parallel.hpp>

#include "spatial/meshes/searched_mesh.hpp"

namespace lacuna::detail::meshes {

constexpr double per_solid_angle = std::numbers::inv_pi / 4;

/// Positive if the origin lies to the left of an edge, as seen from above. `area` is the edge's function. If the origin
/// lies on the edge's line, it is taken to have moved a little along x, and far less along y.
inline Double side_of_edge(const Double& area, const Vector<double, 3>& from, const Vector<double, 3>& to) {
  return select(area != 0, area, select(from.y() != to.y(), from.y() - to.y(), to.x() - from.x()));
}

/// 1 or -1 if the triangle crosses the positive z axis, as it faces up or down, and otherwise 0.
inline Int crossing_above(const Triangle<double>& triangle) {
  const Vector<double, 3> areas = edge_functions(triangle);
  Bool faces_up = true;
  Bool faces_down = true;
  for (int corner = 0; corner < 3; ++corner) {
    const Double side = side_of_edge(areas[corner], triangle.col((corner + 1) % 3), triangle.col((corner + 2) % 3));
    faces_up = faces_up && side > 0;
    faces_down = faces_down && side < 0;
  }
  const Double height = dot<double>(areas * (1 / areas.sum()), triangle.row(2).transpose());
  return select(height > 0, cast<int>(faces_up) - cast<int>(faces_down), 0);
}

/// The solid angle of the spherical triangle between an edge and the direction straight down. This is the formula of
/// Van Oosterom and Strackee, in factors that do not cancel when an end is almost straight up.
inline Double curtain_angle(Vector<double, 3> from, Vector<double, 3> to) {
  const auto area = [&] { return determinant(from.x(), from.y(), to.x(), to.y()); };
  const Double side = side_of_edge(area(), from, to);
  for (Vector<double, 3>* const end : {&from, &to}) {
    const Double squared_radius = fma(end->x(), end->x(), end->y() * end->y());
    const Double sum = sqrt(dot(*end, *end)) + abs(end->z());
    const Bool is_above = end->z() > 0;
    // An end that is straight up is seen from the origin that has moved.
    end->x() = select(is_above && end->x() == 0 && end->y() == 0, -1.0, end->x());
    end->z() = select(is_above, squared_radius / sum, sum);
  }
  return -2 * copysign(atan2(abs(area()), dot(from, to)), side);
}

/// The derivatives of a mesh's solid angle by the two ends of an edge of its boundary: the law of Biot and Savart.
/// Those of the curtains have the same sum, but are singular under each end of an edge.
inline std::array<Vector<double, 3>, 2> angle_gradients(const Vector<double, 3>& from, const Vector<double, 3>& to) {
  const Double from_length = sqrt(dot(from, from));
  const Double to_length = sqrt(dot(to, to));
  const Vector<double, 3> across = to.cross(from) / (from_length * to_length);
  const Double cosine = dot(from, to) / (from_length * to_length);
  // 1 + cosine cancels beside the edge.
  const Double divisor = select(stop_gradient(cosine) < -0.5, dot(across, across) / (1 - cosine), 1 + cosine);
  return {across * (1 / (divisor * from_length)), across * (1 / (divisor * to_length))};
}

/// Zero, with those derivatives.
inline Double angle_swept_by(const Vector<double, 3>& from, const Vector<double, 3>& to) {
  using End = Vector<double, 3>;
  const auto gradient = [](const End& a, const End& b, const Double&, const Double& adjoint) {
    const auto [by_from, by_to] = angle_gradients(a, b);
    return std::tuple<End, End>(adjoint * by_from, adjoint * by_to);
  };
  return custom_gradient([](const End&, const End&) { return Double(); }, gradient, from, to);
}

/// Calls `visit(leaf, crossing)` for the triangles that a ray may cross on its way straight up.
template <class T, class Visit>
void for_each_crossing(const SearchedMesh<T>& mesh, const Vector<double, 3>& query, const Visit& visit) {
  const Vector<T, 3> start = cast<T>(query);
  const auto meets_ray = [&](const Bounds<T>& box, const Int&) {
    const Bool meets = box.lower.x() <= start.x() && start.x() <= box.upper.x() && box.lower.y() <= start.y() &&
                       start.y() <= box.upper.y() && start.z() <= box.upper.z();
    return typename Bvh<T>::Verdict{meets, T{0}};
  };
  mesh.tree().search(meets_ray, [&](const Int& leaf) {
    visit(leaf, crossing_above(relative_to<double>(cast<double>(mesh.face(leaf).corners), query)));
  });
}

/// As a constant. The query has the precision of a `double` whatever the mesh has.
template <class T>
Double winding_value(const SearchedMesh<T>& mesh, const Vector<double, 3>& moving_query) {
  const Vector<double, 3> query = stop_gradient(moving_query);
  Int crossings = 0;
  for_each_crossing(mesh, query, [&](const Int&, const Int& crossing) { crossings += crossing; });
  Double angle = 0.0;
  for_range(0, mesh.open_edges(), [&](Int edge) {
    const Matrix<double, 3, 2> ends = stop_gradient(mesh.boundary_edge(edge));
    angle += curtain_angle(ends.col(0) - query, ends.col(1) - query);
  });
  return crossings + angle * per_solid_angle;
}

/// A seam adds nothing to the value, but its points have derivatives, since moving one would open it.
template <class T>
Double winding_number(const SearchedMesh<T>& mesh, const Vector<double, 3>& query) {
  Double angle = 0.0;
  for_range(0, mesh.boundary_edges(), [&](Int edge) {
    const Matrix<double, 3, 2> ends = mesh.boundary_edge(edge);
    angle += angle_swept_by(ends.col(0) - query, ends.col(1) - query);
  });
  return with_derivatives_of(winding_value(mesh, query), angle * per_solid_angle);
}

/// The winding number's gradient by the query, as a constant.
template <class T>
Vector<double, 3> winding_gradient(const SearchedMesh<T>& mesh, const Vector<double, 3>& query) {
  Vector<double, 3> gradient;
  for_range(0, mesh.open_edges(), [&](Int edge) {
    const Matrix<double, 3, 2> ends = stop_gradient(mesh.boundary_edge(edge) - query.replicate<1, 2>());
    const auto [by_from, by_to] = angle_gradients(ends.col(0), ends.col(1));
    gradient += by_from + by_to;
  });
  return gradient * -per_solid_angle;
}

}  // namespace lacuna::detail::meshes
