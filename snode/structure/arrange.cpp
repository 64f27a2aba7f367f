// Where a finished description puts its pools, planes and origins.
#include <algorithm>
#include <climits>
#include <tuple>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail {
namespace {

/// Large enough that a plane is a long run for the prefetcher, and small enough that an empty tree is cheap.
constexpr std::int64_t chunk_target_bytes = 256 << 10;

/// Far beyond any memory, and low enough that no offset in a chunk can overflow.
constexpr std::int64_t most_block_cells = std::int64_t{1} << 44;

std::int64_t product(const Cell& extents) {
  std::int64_t total = 1;
  for (const int extent : extents) total = saturating_product(total, extent);
  return total;
}

void assign_pools(Structure& structure) {
  structure.pools.assign(1, PoolInfo{});
  for (int index = 1; index < std::ssize(structure.nodes); ++index) {
    NodeInfo& node = structure.nodes[index];
    const NodeInfo& parent = structure.nodes[node.parent];
    node.container_cells = product(node.extents);
    node.block_cells = saturating_product(parent.holds_blocks() ? 1 : parent.block_cells, node.container_cells);
    if (node.block_cells > most_block_cells) {
      fail("the extents overflow: a block would hold more than 2^44 cells; divide it with a pointer node");
    }
    node.pool = node.child_pool = parent.child_pool;
    if (!node.holds_blocks()) continue;
    node.child_pool = static_cast<int>(structure.pools.size());
    structure.pools.push_back({.owner = index});
  }
}

/// The finest extent along each axis at or below `index`.
Cell finest_size(const Structure& structure, int index) {
  Cell finest = structure.nodes[index].size;
  for (const int child : structure.nodes[index].children) {
    const Cell below = finest_size(structure, child);
    for (int axis = 0; axis < max_axes; ++axis) finest[axis] = std::max(finest[axis], below[axis]);
  }
  return finest;
}

void assign_origin(NodeInfo& node, int axis, int finest_origin, int finest_size) {
  const std::int64_t scaled = std::int64_t{finest_origin} * node.size[axis];
  node.origin[axis] = static_cast<int>(scaled / finest_size - (scaled % finest_size < 0 ? 1 : 0));
  node.high[axis] = node.size[axis] - 1;
  // The lowest int is kept outside: it is what a NaN position becomes.
  if (node.origin[axis] == INT_MIN || std::int64_t{node.origin[axis]} + node.size[axis] > INT_MAX) {
    fail("the coordinates overflow: axis {} starts at {} and has {} cells, and all must fit an int", axis,
         node.origin[axis], node.size[axis]);
  }
}

/// A hash node has as many cells as keep the finest coordinates below it within an int.
void assign_widest_range(NodeInfo& node, int axis, int finest_size) {
  const std::int64_t cells_a_side = (std::int64_t{1} << 31) / finest_size * node.size[axis];
  node.low[axis] = static_cast<int>(-cells_a_side);
  node.high[axis] = static_cast<int>(cells_a_side - 1);
}

void assign_bounds(Structure& structure, int index, const Cell& finest) {
  NodeInfo& node = structure.nodes[index];
  for (int axis = 0; axis < structure.axes; ++axis) {
    if (node.unbounded) {
      assign_widest_range(node, axis, finest[axis]);
    } else {
      assign_origin(node, axis, structure.origin[axis], finest[axis]);
    }
  }
  if (node.is_list()) {
    node.low[structure.axes - 1] = 0;
    node.high[structure.axes - 1] = node.capacity - 1;
  }
  for (const int child : node.children) {
    assign_bounds(structure, child, index == 0 ? finest_size(structure, child) : finest);
  }
}

/// Lays out the planes of a chunk of `blocks` blocks, and returns its bytes.
std::int64_t assign_planes(Structure& structure, int pool, std::int64_t blocks) {
  std::int64_t end = 0;
  // The spare cache line lets a vector load run past the end of a mask, and keeps planes whose size is a power of two
  // from competing for the same cache sets.
  const auto add_plane = [&](std::int64_t bytes) {
    return std::exchange(end, end + round_up(bytes, cache_line_bytes) + cache_line_bytes);
  };
  for (NodeInfo& node : structure.nodes) {
    if (node.pool != pool) continue;
    const std::int64_t cells = blocks * node.block_cells;
    if (node.kind == NodeKind::bitmasked) node.plane = add_plane(divide_up(cells, CHAR_BIT));
    if (node.kind == NodeKind::pointer) node.plane = add_plane(cells * std::int64_t{sizeof(BlockNumber)});
    std::int64_t shared_plane = 0;
    for (const int index : node.fields) {
      FieldInfo& field = structure.fields[index];
      if (field.interleaved && field.members > 0) shared_plane = add_plane(cells * field.stride);
      field.planes.clear();
      for (int offset = 0; offset < field.element.bytes(); offset += size_of(field.element.scalar)) {
        field.planes.push_back(field.interleaved ? shared_plane + field.member_offset + offset
                                                 : add_plane(cells * field.stride));
      }
    }
  }
  return std::max(end, cache_line_bytes);
}

void arrange_pool(Structure& structure, int index) {
  PoolInfo& pool = structure.pools[index];
  const NodeInfo& owner = structure.nodes[pool.owner];
  const std::int64_t slots = owner.unbounded ? chunk_target_bytes : std::min(product(owner.size), chunk_target_bytes);
  const std::int64_t most_blocks = index == 0 ? 1 : slots + structure.shared_blocks;
  while ((std::int64_t{1} << pool.chunk_shift) < most_blocks &&
         assign_planes(structure, index, std::int64_t{1} << pool.chunk_shift) < chunk_target_bytes * 3 / 4) {
    ++pool.chunk_shift;
  }
  pool.chunk_bytes = assign_planes(structure, index, std::int64_t{1} << pool.chunk_shift);
}

void find_alike_fields(Structure& structure) {
  const auto stands_alone = [&](int field) {
    return structure.fields[field].members == 1 && std::ranges::count(structure.nodes, field, &NodeInfo::lengths) == 0;
  };
  const auto storage_of = [&](int index) {
    const FieldInfo& field = structure.fields[index];
    return std::tuple(field.element.scalar, field.element.components, field.member_offset, field.stride,
                      field.interleaved);
  };
  for (const NodeInfo& node : structure.nodes) {
    for (const int field : node.fields) {
      structure.fields[field].first_alike = *std::ranges::find_if(node.fields, [&](int other) {
        return other == field || (storage_of(other) == storage_of(field) && stands_alone(other) && stands_alone(field));
      });
    }
  }
}

std::vector<std::int32_t> signature_of(const Structure& structure) {
  std::vector<std::int32_t> words{structure.axes, static_cast<std::int32_t>(structure.shared_blocks),
                                  static_cast<std::int32_t>(structure.nodes.size()),
                                  static_cast<std::int32_t>(structure.fields.size())};
  for (const NodeInfo& node : structure.nodes) {
    words.insert(words.end(),
                 {static_cast<std::int32_t>(node.kind), node.parent, node.field_holder, node.capacity, node.lengths});
    words.insert(words.end(), node.extents.begin(), node.extents.end());
    words.insert(words.end(), node.origin.begin(), node.origin.end());
  }
  for (const FieldInfo& field : structure.fields) {
    words.insert(words.end(), {static_cast<std::int32_t>(field.element.scalar), field.element.components, field.node,
                               field.members, field.member_offset, field.stride, field.interleaved});
  }
  return words;
}

}  // namespace

void Structure::arrange() {
  for (int node = 0; node < std::ssize(nodes); ++node) add_field_holder(node);
  assign_pools(*this);
  assign_bounds(*this, 0, finest_size(*this, 0));
  for (int pool = 0; pool < std::ssize(pools); ++pool) arrange_pool(*this, pool);
  find_alike_fields(*this);
  signature = signature_of(*this);
}

}  // namespace lacuna::detail
