// Running over the active cells of a node's containers, on the host.
#pragma once

#include <numeric>
#include <vector>

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// How many containers of `node` make one task's worth of host work.
inline std::int64_t container_grain(const NodeInfo& node) { return divide_up(1 << 15, node.container_cells); }

inline std::int64_t containers_in_block(const NodeInfo& node) { return node.block_cells / node.container_cells; }

/// The place of a container's first cell.
inline Place first_place(const NodeInfo& node, ContainerNumber number) {
  const std::int64_t containers = containers_in_block(node);
  return {static_cast<BlockNumber>(number / containers), number % containers * node.container_cells};
}

/// The coordinates, from the node's origin, of the cell with the given index in a container.
inline Cell cell_of(const NodeInfo& node, const Container& container, std::int64_t index) {
  Cell cell = container.first_cell;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    if (node.extents[axis] == 1) continue;
    cell[axis] += static_cast<int>(index % node.extents[axis]);
    index /= node.extents[axis];
  }
  return cell;
}

/// Calls `visit(index in the container)` for each active cell, in order.
template <class Visit>
void for_each_active(const TreeStorage& tree, int node, const Container& container, Visit visit) {
  const NodeInfo& info = tree.node(node);
  const Place first = first_place(info, container.number);
  if (info.kind == NodeKind::bitmasked) return tree.mask(node, first).for_each_set(info.container_cells, visit);
  const BlockNumber* slots = info.kind == NodeKind::pointer ? tree.slots(node, first) : nullptr;
  const BlockNumber shared_blocks = tree.structure().shared_blocks;
  for (std::int64_t index = 0; index < info.container_cells; ++index) {
    if (slots == nullptr || slots[index] >= shared_blocks) visit(index);
  }
}

inline std::int64_t count_active(const TreeStorage& tree, int node, const Container& container) {
  const NodeInfo& info = tree.node(node);
  if (info.kind == NodeKind::dense) return info.container_cells;
  if (info.kind == NodeKind::bitmasked) {
    return tree.mask(node, first_place(info, container.number)).count_set(info.container_cells);
  }
  std::int64_t count = 0;
  for_each_active(tree, node, container, [&](std::int64_t) { ++count; });
  return count;
}

/// For each container, the number of active cells before it; and last, the total.
inline std::vector<std::int64_t> active_offsets(const TreeStorage& tree, int node, std::span<const Container> list) {
  std::vector<std::int64_t> offsets(list.size() + 1);
  tree.context()->parallel_for(std::ssize(list), container_grain(tree.node(node)), [&](auto begin, auto end) {
    for (std::int64_t entry = begin; entry < end; ++entry) offsets[entry + 1] = count_active(tree, node, list[entry]);
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace lacuna::detail
