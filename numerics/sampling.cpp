#include <lacuna/numerics/interpolation.hpp>

#include "core/fail.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Not `floor(position + 0.5)`, whose sum rounds.
template <class P>
Int nearest_cell(const Var<P>& position) {
  const Var<P> below = floor(position);
  return cast<int>(select(position - below < P{0.5}, below, below + P{1}));
}

template <class P>
Int lower_cell(const Var<P>& position) {
  // The highest int is a double but not a float. Converting the cell after it is what raises the fault.
  if constexpr (std::same_as<P, double>) (void)cast<int>(floor(position) + 1.0);
  return floor_to_int(position);
}

Int cell_inside(const Int& cell, Border border, const Int& begin, const Int& end) {
  if (border == Border::clamp) return clamp(cell, begin, end - 1);
  // Doubles divide in SIMD, which integers do not, and are exact for these.
  const Double period = max(Double(end) - begin, 1.0);
  return cast<int>(cell - period * floor((Double(cell) - begin) / period));
}

Bool is_in_layout(const FieldHandle& field, int axis, const Int& cell) {
  const NodeInfo& node = field.tree()->structure().nodes[field.node().index];
  if (node.unbounded) return true;
  return cell >= node.origin[axis] && cell <= node.origin[axis] + node.high[axis];
}

void check_border(const FieldHandle& field, Border border, std::span<const int> begin, std::span<const int> end) {
  if (border == Border::background) {
    fail("field '{}' has a background of its own; to use that, give no border and no box", field.name());
  }
  for (std::size_t axis = 0; axis < begin.size(); ++axis) {
    if (begin[axis] >= end[axis])
      fail("cannot sample or splat field '{}' in a box that is empty along axis {}", field.name(), axis);
  }
}

template Int nearest_cell(const Float&);
template Int nearest_cell(const Double&);
template Int lower_cell(const Float&);
template Int lower_cell(const Double&);

}  // namespace lacuna::detail
