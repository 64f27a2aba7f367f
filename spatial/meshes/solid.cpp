#include "spatial/meshes/solid.hpp"

#include <lacuna/tape/blocks.hpp>

#include "spatial/meshes/closest_point.hpp"
#include "spatial/meshes/exposure.hpp"

namespace lacuna::detail::meshes {

Solid::Solid(Context& context, const TriangleMesh& mesh, const Array<Eigen::Vector3d>& points)
    : mesh_(oriented(context, mesh)), body_(context, points, {context, mesh_.body.elements}) {
  no_grad([&] {
    for (const std::vector<Eigen::Vector3i>& layer : mesh_.layers)
      layers_.emplace_back(context, points, Array<Eigen::Vector3i>(context, layer));
    TriangleMesh all = mesh_.body;
    all.elements.insert(all.elements.end(), mesh_.sheets.begin(), mesh_.sheets.end());
    if (!mesh_.sheets.empty()) with_sheets_.emplace(context, points, Array<Eigen::Vector3i>(context, all.elements));
    if (const std::optional<TriangleMesh> exposed = exposed_surface(context, all, whole(), body(), mesh_.is_wall))
      exposed_.emplace(context, Array<Eigen::Vector3d>(context, exposed->points),
                       Array<Eigen::Vector3i>(context, exposed->elements));
  });
}

Body Solid::body() const {
  if (layers_.empty()) return {{&body_}};
  Body body;
  for (const SearchedMesh<double>& layer : layers_) body.layers.push_back(&layer);
  return body;
}

Double Solid::signed_distance(const Vector<double, 3>& query, const Double& reach, const Hint& hint) const {
  if (has_holes()) return capped_distance(query, reach);
  // No surface passes through either of the two balls that the distances measure, so balls that overlap have one sign.
  const auto is_inside = [&](const Double& distance) {
    return select(
        abs(hint.distance) > 2 * hairline && distance + abs(hint.distance) > hint.apart + hairline,
        [&] { return hint.distance < 0; }, [&] { return contains(query, body().depth(query).value, distance); });
  };
  return select(
      abs(hint.distance) - hint.apart >= reach, [&] { return select(hint.distance < 0, -reach, reach); },
      [&] { return meshes::signed_distance<double>(surface(), query, reach, is_inside); });
}

Bool Solid::contains(const Vector<double, 3>& query, const Double& depth, const Double& distance) const {
  Bool inside = depth > 0;
  if (!exposed_) return inside;
  // Rounding leaves gaps between bodies that abut, and films between cavities. What is beside the buried wall decides.
  const bool has_walls = !mesh_.is_wall.empty();
  if_((Bool(has_walls) || !inside) && distance > 2 * hairline, [&] {
    const Int leaf = nearest_leaf<double>(body_, query, hairline);
    if_(leaf >= 0, [&] {
      inside = has_walls ? body().holds(query + 1.4 * hairline * (body_.face(leaf).normal + aside())) : Bool(true);
    });
  });
  return inside;
}

Double Solid::capped_distance(const Vector<double, 3>& query, const Double& reach) const {
  const Double to_mesh = lesser(stop_gradient(closest_point(surface(), query, reach).distance), reach);
  const Body::Depth depth = body().depth(query);
  Double distance = to_mesh;
  if_(depth.is_exact, [&] { distance = distance_to_cap(query, depth, to_mesh); });
  return select(contains(query, depth.value, to_mesh), -distance, distance);
}

/// To first order, how far away the winding number is 1/2, up to `reach`. That number is also steep around a rim that
/// is buried, where it stays above 1/2. So from the inside, the estimate stands only if going twice as far leads out.
Double Solid::distance_to_cap(const Vector<double, 3>& query, const Body::Depth& depth, const Double& reach) const {
  const Vector<double, 3> gradient = body().gradient(query, depth);
  const Double squared_slope = dot(gradient, gradient);
  Double distance = lesser(abs(depth.value) / sqrt(squared_slope), reach);
  if (!exposed_) return distance;
  if_(depth.value > 0 && distance > hairline && distance < reach, [&] {
    const Vector<double, 3> beyond = query - 2 * depth.value / squared_slope * gradient;
    distance = select(body().holds(beyond), reach, distance);
  });
  return distance;
}

}  // namespace lacuna::detail::meshes
