#include "io/vdb/footprint.hpp"

#include <tbb/parallel_sort.h>

#include <algorithm>

#include "snode/storage/active_cells.hpp"

namespace lacuna::detail {

using openvdb::Coord;
using openvdb::CoordBBox;

Footprint::Footprint(const FieldHandle& field)
    : tree_(*field.tree()), node_(tree_.structure().fields[field.index].node) {
  std::vector<int> path;  // from below the root to the last pointer above the field
  for (int node = node_; node != 0; node = tree_.node(node).parent) {
    if (!path.empty() || tree_.node(node).holds_blocks()) path.push_back(node);
  }
  std::ranges::reverse(path);
  walk(path, {}, {}, 0);
  tbb::parallel_sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
}

void Footprint::walk(std::span<const int> below, Place container, const Cell& parent_cell, int parent) {
  if (below.empty()) return add_leaves(box_of(parent, parent_cell));
  const int node = below.front();
  const NodeInfo& info = tree_.node(node);
  if (info.kind == NodeKind::hash) {
    for (const auto& [cell, block] : tree_.table(node).entries()) enter_block(below, block, cell);
    return;
  }
  Container cells{.first_cell = parent_cell};
  for (int axis = 0; axis < max_axes; ++axis) cells.first_cell[axis] *= info.extents[axis];

  const Place first{container.block, container.index * info.container_cells};
  const BlockNumber* slots = info.kind == NodeKind::pointer ? tree_.slots(node, first) : nullptr;
  for (std::int64_t index = 0; index < info.container_cells; ++index) {
    if (slots == nullptr) {
      walk(below.subspan(1), {first.block, first.index + index}, cell_of(info, cells, index), node);
    } else if (slots[index] != static_cast<BlockNumber>(Inactive::background)) {
      enter_block(below, slots[index], cell_of(info, cells, index));
    }
  }
}

void Footprint::enter_block(std::span<const int> below, BlockNumber block, const Cell& cell) {
  if (block >= tree_.structure().shared_blocks) return walk(below.subspan(1), {block, 0}, cell, below.front());
  if (block == static_cast<BlockNumber>(Inactive::interior)) interior.push_back(box_of(below.front(), cell));
}

CoordBBox Footprint::bounds() const {
  const NodeInfo& info = tree_.node(node_);
  const Coord origin(info.origin.data());
  return {origin + Coord(info.low.data()), origin + Coord(info.high.data())};
}

CoordBBox Footprint::box_of(int node, const Cell& cell) const {
  CoordBBox box;
  for (int axis = 0; axis < 3; ++axis) {
    const int side = tree_.node(node_).size[axis] / tree_.node(node).size[axis];
    box.min()[axis] = tree_.node(node_).origin[axis] + cell[axis] * side;
    box.max()[axis] = box.min()[axis] + (side - 1);
  }
  box.intersect(bounds());  // a list can end within its last piece
  return box;
}

void Footprint::add_leaves(const CoordBBox& box) {
  constexpr int leaf_bits = 3;
  for (const Coord& leaf : CoordBBox(box.min() >> leaf_bits, box.max() >> leaf_bits))
    leaves.push_back(leaf << leaf_bits);
}

}  // namespace lacuna::detail
