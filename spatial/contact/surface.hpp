#pragma once

#include <span>
#include <string>

#include <lacuna/core/array.hpp>

#include "core/array/array_state.hpp"
#include "spatial/contact/closest.hpp"

namespace lacuna::detail::contact {

using Points = Array<Eigen::Vector3d>;

/// The lengths that decide which pairs matter.
struct Margins {
  double thickness;
  double width;  ///< of the barrier
  /// The most that rounding can change a distance, as a share of the largest coordinate.
  double rounding;

  [[nodiscard]] double reach() const { return thickness + width; }
  /// In a kernel: the distance up to which a pair counts as touching, since rounding could take it the rest of the way.
  [[nodiscard]] Double touching_distance(const Corners& x) const;
};

/// A range of primitives.
struct Kind {
  int begin = 0;
  int end = 0;

  [[nodiscard]] int size() const { return end - begin; }
};

/// In a kernel: a pair, with its nodes in the order of closest.hpp.
struct Pair {
  Index<4> nodes;
  Bool is_edges;

  [[nodiscard]] Corners corners(const Points& x) const { return {x[nodes[0]], x[nodes[1]], x[nodes[2]], x[nodes[3]]}; }
};

/// The *primitives* of some triangles: the triangles, their edges and their vertices, numbered in that order.
class Surface {
 public:
  /// `corners` has three nodes for each triangle, which are in range. `fixed` has a bit for each component of a node.
  Surface(Context& context, std::span<const int> corners, std::span<const int> fixed,
          const std::vector<Eigen::Vector3d>& rest);

  /// In a kernel: the pair of a vertex and a triangle, or of two edges.
  [[nodiscard]] Pair pair(const Index<2>& numbers) const;
  /// Names the two primitives of a key, as in "node 7 and triangle 2 (3, 4, 5)".
  [[nodiscard]] std::string describe(std::int64_t key) const;

  Kind triangles;
  Kind edges;
  Kind vertices;
  /// Three nodes, of which an edge or a vertex repeats its last, and then 1 if all are fixed or else 0.
  Array<Eigen::Vector4i> primitives;
  /// At rest: the length of each node's shortest edge, or 0; and the median length of all edges.
  Array<double> shortest_edges;
  double median_edge = 0;
};

/// An array whose contents are undefined. It is no part of the state that a checkpoint keeps.
template <class T>
Array<T> new_scratch(Context& context, std::int64_t size) {
  const auto array = std::make_shared<ArrayState>(Internals::of(context), layout_of<T>(), std::array{to_int(size)},
                                                  ArrayOptions{.name = "contact"}, Contents::undefined);
  array->make_internal();
  return Internals::make<Array<T>>(ArrayHandle(array));
}

template <class T>
Array<T> scratch_of(Context& context, const std::vector<T>& values) {
  const Array<T> array = new_scratch<T>(context, std::ssize(values));
  array.assign(values);
  return array;
}

/// In a kernel: a number for two primitives that sorts by the first, and then by the second.
[[nodiscard]] inline Var<std::int64_t> key_of(const Int& first, const Int& second) {
  return cast<std::int64_t>(first) << 32 | cast<std::int64_t>(second);
}
inline constexpr std::int64_t no_key = std::numeric_limits<std::int64_t>::max();

}  // namespace lacuna::detail::contact
