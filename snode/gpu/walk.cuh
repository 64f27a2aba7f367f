// The walks of TreeStorage, on the GPU. Cells count from their node's origin, and are inside it.
#pragma once

#include "snode/gpu/activation.cuh"
#include "snode/structure/bits.hpp"

namespace lacuna::detail {

__device__ inline Cell divided(const Cell& cell, const Cell& divisors) {
  return for_axes<int>([&](int axis) { return floor_divide(cell[axis], divisors[axis]); });
}

/// A coordinate on the layout's last axis. An index that is not a constant would put the array in local memory.
template <class Coordinates>
__device__ auto on_last_axis(const Coordinates& cell, int axes) {
  return axes == 1 ? cell[0] : axes == 2 ? cell[1] : axes == 3 ? cell[2] : cell[3];
}

/// A cell, given the container that holds it.
__device__ inline Place place_in(const NodeView& node, Place container, const Cell& cell) {
  for (int axis = 0; axis < max_axes; ++axis) {
    const int extent = node.extents[axis];
    if (extent != 1)
      container.index = container.index * extent + (cell[axis] - floor_divide(cell[axis], extent) * extent);
  }
  return container;
}

/// The coordinates of the cell with the given index in a container.
__device__ inline Cell cell_of(const NodeView& node, const Container& container, std::int64_t index) {
  Cell cell = container.first_cell;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    const std::int64_t rest = floor_divide(index, node.extents[axis]);
    cell[axis] += static_cast<int>(index - rest * node.extents[axis]);
    index = rest;
  }
  return cell;
}

__device__ inline ContainerNumber containers_in_block(const NodeView& node) {
  return static_cast<ContainerNumber>(node.parent->kind == NodeKind::pointer ? 1 : node.parent->block_cells);
}

/// The place of a container's first cell.
__device__ inline Place first_place(const NodeView& node, ContainerNumber number) {
  const ContainerNumber containers = containers_in_block(node);
  return {number / containers, number % containers * node.container_cells};
}

/// The node is not a hash node.
__device__ inline ChunkPlace locate(const NodeView& node, Place cell) {
  const ChunkPlace block = locate(*node.pool, cell.block);
  return {block.chunk, block.index * node.block_cells + cell.index};
}

__device__ inline bool is_shared(const NodeView& node, Place cell) { return cell.block < node.pool->shared_blocks; }

__device__ inline std::uint64_t* mask_word(std::int64_t plane, ChunkPlace cell) {
  return reinterpret_cast<std::uint64_t*>(cell.chunk + plane) + (cell.index >> 6);
}

/// Bit k says whether the k-th cell from `first` is active, for 1 to 64 cells of a container that is in a block list.
__device__ inline std::uint64_t active_bits(const NodeView& node, Place first, int count) {
  if (node.kind == NodeKind::dense || node.kind == NodeKind::hash) return Bits::lowest(count);
  const ChunkPlace cell = locate(node, first);
  if (node.kind == NodeKind::bitmasked) {
    const std::uint64_t* words = mask_word(node.plane, cell);
    const int shift = static_cast<int>(cell.index & 63);
    return (words[0] >> shift | (shift + count > 64 ? words[1] << (64 - shift) : 0)) & Bits::lowest(count);
  }
  const BlockNumber* slots = cell.in<BlockNumber>(node.plane);
  const BlockNumber shared_blocks = node.child_pool->shared_blocks;
  std::uint64_t bits = 0;
  for (int k = 0; k < count; ++k) bits |= std::uint64_t{slots[k] >= shared_blocks} << k;
  return bits;
}

/// Activates the k-th cell from `first` of a bitmasked node, for each bit k.
__device__ inline void set_bits(const NodeView& node, Place first, std::uint64_t bits) {
  const ChunkPlace cell = locate(node, first);
  const auto set = [&](std::uint64_t* word, std::uint64_t part) {
    if (part == 0 || (part & ~load_relaxed(word)) == 0) return;
    atomicOr(atomic_word(word), part);
    if (node.has_children) node.pool->tally->changed = 1;
  };
  const int shift = static_cast<int>(cell.index & 63);
  set(mask_word(node.plane, cell), bits << shift);
  if (shift != 0) set(mask_word(node.plane, cell) + 1, bits >> (64 - shift));
}

enum class Walk {
  settled,     ///< in a launch that activates nothing
  racing,      ///< beside threads that activate
  activating,  ///< this ends at a shared block only if a pool has run out
};

__device__ inline void* allocator_of(const NodeView& node) { return const_cast<PoolView*>(node.child_pool); }

/// The container that a cell holds for each of the node's children.
template <Walk How = Walk::settled>
__device__ Place inside(const NodeView& node, Place cell) {
  if (How == Walk::activating && node.kind == NodeKind::bitmasked) set_bits(node, cell, 1);
  if (node.kind != NodeKind::pointer) return cell;
  BlockNumber* const slot = locate(node, cell).in<BlockNumber>(node.plane);
  const BlockNumber block = How == Walk::settled ? *slot : load_acquire(slot);
  const bool activates = How == Walk::activating && block < node.child_pool->shared_blocks;
  return {activates ? activate_slot(allocator_of(node), slot) : block, 0};
}

/// The same, from the root. Unless the node holds blocks, that is the cell's own place.
template <Walk How = Walk::settled>
__device__ Place find_inside(const NodeView& node, const Cell& cell) {
  Place place;
  for (const PathStep& step : node.path) {
    const NodeView& level = *step.node;
    if (How == Walk::activating && is_shared(level, place)) break;
    const Cell at = divided(cell, step.span);
    if (level.kind != NodeKind::hash) {
      place = inside<How>(level, place_in(level, place, at));
      continue;
    }
    place.block = probe(*level.child_pool, at).block;
    if (How == Walk::activating && place.block < level.child_pool->shared_blocks) {
      place.block = activate_hashed(allocator_of(level), at[0], at[1], at[2], at[3]);
    }
  }
  return place;
}

/// The cell's own place, which this does not activate. The node is not a hash node.
template <Walk How = Walk::settled>
__device__ Place find(const NodeView& node, const Cell& cell) {
  return place_in(node, find_inside<How>(*node.parent, divided(cell, node.extents)), cell);
}

/// The cell of the lengths that belongs to the list with this cell.
__device__ inline Cell list_of(const NodeView& node, const Cell& cell) {
  return for_axes<int>([&](int axis) { return axis == node.axes - 1 ? 0 : cell[axis]; });
}

/// The list's parent must be active, if the length is to be changed.
template <Walk How = Walk::settled>
__device__ int* length_of(const NodeView& node, const Cell& cell) {
  const NodeView& holder = *node.lengths_node;
  return locate(holder, find_inside<How>(holder, list_of(node, cell))).template in<int>(node.lengths_plane);
}

/// Activates the k-th cell from `cell` in its container, for each bit k. Returns the place of `cell`, which is a shared
/// one if a pool above it has run out.
__device__ inline Place activate_run(const NodeView& node, const Cell& cell, std::uint64_t bits) {
  if (node.kind == NodeKind::hash) return find_inside<Walk::activating>(node, cell);
  const Place first = find<Walk::activating>(node, cell);
  if (is_shared(node, first)) return first;
  if (node.kind == NodeKind::bitmasked) set_bits(node, first, bits);
  for (std::uint64_t rest = node.kind == NodeKind::pointer ? bits : 0; rest != 0; rest &= rest - 1) {
    inside<Walk::activating>(node, {first.block, first.index + lowest_bit(rest)});
  }
  if (node.lengths_node != nullptr) {
    const int width = 64 - __clzll(static_cast<long long>(bits));
    atomicMax(length_of<Walk::racing>(node, cell), on_last_axis(cell, node.axes) + width);
  }
  return first;
}

}  // namespace lacuna::detail
