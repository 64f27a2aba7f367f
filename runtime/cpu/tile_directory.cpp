#include "runtime/cpu/tile_directory.hpp"

namespace lacuna::detail {

void TileDirectory::begin(int axes) {
  axes_ = axes;
  table_.extents = {};
}

std::int32_t* TileDirectory::find(const Cell& tile) const {
  std::int64_t index = 0;
  for (int axis = 0; axis < axes_; ++axis) {
    const int step = tile[axis] - table_.origin[axis];
    if (step < 0 || step >= table_.extents[axis]) return nullptr;
    index = index * table_.extents[axis] + step;
  }
  return table_.directory + index;
}

TileDirectory::Box TileDirectory::box_around(const Cell& tile) const {
  const int extent = std::array{64, 16, 8, 4}[axes_ - 1];
  Box box{.entries = 1};
  for (int axis = 0; axis < axes_; ++axis) {
    box.origin[axis] = tile[axis] - extent / 2;
    box.extents[axis] = extent;
    box.entries *= extent;
  }
  return box;
}

/// A tile's coordinates have at most 30 bits, and a box that is in use has far fewer, so nothing here overflows.
TileDirectory::Box TileDirectory::box_with(const Cell& tile) const {
  if (table_.extents[0] == 0) return box_around(tile);
  Box box{.entries = 1};
  for (int axis = 0; axis < axes_; ++axis) {
    int begin = table_.origin[axis];
    int end = begin + table_.extents[axis];
    if (tile[axis] < begin) begin = tile[axis] - table_.extents[axis] / 2;
    if (tile[axis] >= end) end = tile[axis] + 1 + table_.extents[axis] / 2;
    box.origin[axis] = begin;
    box.extents[axis] = end - begin;
    box.entries = saturating_product(box.entries, end - begin);
  }
  return box;
}

void TileDirectory::reset(const Box& box, const std::shared_ptr<MemoryBudget>& budget, std::string_view purpose) {
  if (entries_.size() < box.entries) entries_ = {budget, box.entries, purpose};
  std::fill_n(entries_.data(), box.entries, 0);
  table_.directory = entries_.data();
  table_.origin = box.origin;
  table_.extents = box.extents;
}

}  // namespace lacuna::detail
