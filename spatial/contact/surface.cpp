#include "spatial/contact/surface.hpp"

#include <lacuna/runtime/launch/kernel.hpp>

#include "core/fail.hpp"

namespace lacuna::detail::contact {
namespace {

using Edge = std::pair<int, int>;

std::vector<Edge> edges_of(std::span<const int> corners) {
  std::vector<Edge> edges;
  edges.reserve(corners.size());
  for (std::size_t k = 0; k < corners.size(); ++k) {
    const int next = corners[k - k % 3 + (k + 1) % 3];
    if (next != corners[k]) edges.emplace_back(std::minmax(corners[k], next));
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

}  // namespace

Double Margins::touching_distance(const Corners& x) const { return thickness + rounding * magnitude_of(x); }

Surface::Surface(Context& context, std::span<const int> corners, std::span<const int> fixed,
                 const std::vector<Eigen::Vector3d>& rest) {
  std::vector<Eigen::Vector4i> all;
  const auto add = [&](int a, int b, int c) { all.emplace_back(a, b, c, (fixed[a] & fixed[b] & fixed[c]) == 0b111); };
  const auto kind_after = [&](const Kind& last) { return Kind{last.end, to_int(std::ssize(all))}; };

  for (std::size_t k = 0; k < corners.size(); k += 3) add(corners[k], corners[k + 1], corners[k + 2]);
  triangles = kind_after({});

  std::vector<double> lengths;
  std::vector<double> shortest(rest.size());
  for (const auto& [a, b] : edges_of(corners)) {
    add(a, b, b);
    const double length = (rest[a] - rest[b]).norm();
    if (!std::isnormal(length)) continue;
    lengths.push_back(length);
    for (const int node : {a, b}) shortest[node] = shortest[node] == 0 ? length : std::min(shortest[node], length);
  }
  edges = kind_after(triangles);

  std::vector<bool> is_corner(rest.size());
  for (const int node : corners) is_corner[node] = true;
  for (int node = 0; node < std::ssize(rest); ++node) {
    if (is_corner[node]) add(node, node, node);
  }
  vertices = kind_after(edges);

  primitives = scratch_of(context, all);
  shortest_edges = scratch_of(context, shortest);
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  if (!lengths.empty()) median_edge = *middle;
}

Pair Surface::pair(const Index<2>& numbers) const {
  const Index<4> first = primitives[numbers[0]];
  const Index<4> second = primitives[numbers[1]];
  const Bool is_edges = first[0] != first[1];
  return {{first[0], second[0], second[1], select(is_edges, first[1], second[2])}, is_edges};
}

std::string Surface::describe(std::int64_t key) const {
  const auto name = [&](int primitive) {
    const Eigen::Vector4i nodes = primitives.read(primitive);
    if (primitive >= vertices.begin) return fmt::format("node {}", nodes[0]);
    if (primitive >= edges.begin) return fmt::format("the edge ({}, {})", nodes[0], nodes[1]);
    return fmt::format("triangle {} ({}, {}, {})", primitive, nodes[0], nodes[1], nodes[2]);
  };
  return name(static_cast<int>(key >> 32)) + " and " + name(static_cast<int>(key));
}

}  // namespace lacuna::detail::contact
