#include "snode/structure/scatter_plan.hpp"

#include <algorithm>

namespace lacuna::detail {
namespace {

/// By the number of axes. No box has more bases than a header has bits.
constexpr Cell boxes[] = {{32, 1, 1, 1}, {16, 16, 1, 1}, {8, 8, 8, 1}, {4, 4, 4, 4}};

/// Enough along the last axis that particles sorted row by row keep a row of tiles open.
constexpr Cell wanted_slots[] = {{64, 1, 1, 1}, {4, 32, 1, 1}, {2, 4, 32, 1}, {2, 2, 4, 8}};
constexpr std::int64_t most_bytes = 2 << 20;

}  // namespace

ScatterPlan::ScatterPlan(int axes, int node, ScalarType type, std::vector<Component> components,
                         std::vector<Cell> offsets)
    : axes(axes),
      node(node),
      type(type),
      components(std::move(components)),
      offsets(std::move(offsets)),
      box(boxes[axes - 1]),
      slots(wanted_slots[axes - 1]) {
  const auto count = static_cast<int>(this->components.size());
  width = count <= 2 ? count : static_cast<int>(round_up(count, 4));
  tile_bytes = width * size_of(type);
  for (int axis = 0; axis < axes; ++axis) {
    for (const Cell& offset : this->offsets) extents[axis] = std::max(extents[axis], box[axis] + offset[axis]);
    tile_bytes *= extents[axis];
    slot_count *= slots[axis];
  }
  for (const Cell& offset : this->offsets) offset_rows.push_back(row_of(offset));
  row_starts.resize(tile_bytes / (extents[axes - 1] * width * size_of(type)));
  for (int row = 0; row < std::ssize(row_starts); ++row) {
    for (int axis = axes - 2, rest = row; axis >= 0; rest /= extents[axis--])
      row_starts[row][axis] = rest % extents[axis];
  }
  tile_bytes = round_up(tile_bytes, cache_line_bytes);
  for (; slot_count * tile_bytes > most_bytes && std::ranges::max(slots) > 2; slot_count /= 2) {
    *std::ranges::max_element(slots) /= 2;
  }
}

int ScatterPlan::row_of(const Cell& cell) const {
  int row = 0;
  for (int axis = 0; axis < axes - 1; ++axis) row = row * extents[axis] + cell[axis];
  return row;
}

}  // namespace lacuna::detail
