#include "snode/structure.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "core/fail.hpp"
#include "core/memory.hpp"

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
    node.block_cells =
        saturating_product(parent.kind == NodeKind::pointer ? 1 : parent.block_cells, node.container_cells);
    if (node.block_cells > most_block_cells) {
      fail("the extents overflow: a block would hold more than 2^44 cells; divide it with a pointer node");
    }
    node.pool = node.child_pool = parent.child_pool;
    if (node.kind != NodeKind::pointer) continue;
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

void assign_origins(Structure& structure, int index, const Cell& finest) {
  NodeInfo& node = structure.nodes[index];
  for (int axis = 0; axis < structure.axes; ++axis) {
    const std::int64_t scaled = std::int64_t{structure.origin[axis]} * node.size[axis];
    node.origin[axis] = static_cast<int>(scaled / finest[axis] - (scaled % finest[axis] < 0 ? 1 : 0));
    // The lowest int is kept outside every layout: it is what a NaN position becomes.
    if (node.origin[axis] == INT_MIN || std::int64_t{node.origin[axis]} + node.size[axis] > INT_MAX) {
      fail("the coordinates overflow: axis {} starts at {} and has {} cells, and all must fit an int", axis,
           node.origin[axis], node.size[axis]);
    }
  }
  for (const int child : node.children) {
    assign_origins(structure, child, index == 0 ? finest_size(structure, child) : finest);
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
    for (const int index : node.fields) {
      FieldInfo& field = structure.fields[index];
      field.planes.resize(field.element.components);
      for (std::int64_t& plane : field.planes) plane = add_plane(cells * size_of(field.element.scalar));
    }
  }
  return std::max(end, cache_line_bytes);
}

void arrange_pool(Structure& structure, int index) {
  PoolInfo& pool = structure.pools[index];
  const std::int64_t slots = std::min(product(structure.nodes[pool.owner].size), chunk_target_bytes);
  const std::int64_t most_blocks = index == 0 ? 1 : slots + structure.shared_blocks;
  while ((std::int64_t{1} << pool.chunk_shift) < most_blocks &&
         assign_planes(structure, index, std::int64_t{1} << pool.chunk_shift) < chunk_target_bytes * 3 / 4) {
    ++pool.chunk_shift;
  }
  pool.chunk_bytes = assign_planes(structure, index, std::int64_t{1} << pool.chunk_shift);
}

std::vector<std::int32_t> signature_of(const Structure& structure) {
  std::vector<std::int32_t> words{structure.axes, static_cast<std::int32_t>(structure.shared_blocks),
                                  static_cast<std::int32_t>(structure.nodes.size()),
                                  static_cast<std::int32_t>(structure.fields.size())};
  for (const NodeInfo& node : structure.nodes) {
    words.insert(words.end(), {static_cast<std::int32_t>(node.kind), node.parent});
    words.insert(words.end(), node.extents.begin(), node.extents.end());
    words.insert(words.end(), node.origin.begin(), node.origin.end());
  }
  for (const FieldInfo& field : structure.fields) {
    words.insert(words.end(), {static_cast<std::int32_t>(field.element.scalar), field.element.components, field.node});
  }
  return words;
}

}  // namespace

std::optional<Cell> NodeInfo::from_origin(std::span<const int> cell) const {
  Cell local{};
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t offset = std::int64_t{cell[axis]} - origin[axis];
    if (offset < 0 || offset >= size[axis]) return std::nullopt;
    local[axis] = static_cast<int>(offset);
  }
  return local;
}

int Structure::add_node(int parent, NodeKind kind, std::span<const int> extents) {
  NodeInfo node{.kind = kind, .parent = parent, .size = nodes[parent].size};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] <= 0) fail("a node's extents must be positive, not ({})", fmt::join(extents, ", "));
    const std::int64_t size = std::int64_t{nodes[parent].size[axis]} * extents[axis];
    if (size > INT_MAX) fail("the extents overflow: axis {} would have {} cells, and must fit an int", axis, size);
    node.extents[axis] = extents[axis];
    node.size[axis] = static_cast<int>(size);
  }
  const int index = static_cast<int>(nodes.size());
  nodes.push_back(std::move(node));
  nodes[parent].children.push_back(index);
  return index;
}

int Structure::add_field(int node, FieldInfo field) {
  if (nodes[node].kind == NodeKind::pointer) {
    if (nodes[node].field_holder < 0) {
      const int holder = add_node(node, NodeKind::dense, {});
      nodes[node].field_holder = holder;
    }
    node = nodes[node].field_holder;
  }
  field.node = node;
  nodes[node].fields.push_back(static_cast<int>(fields.size()));
  fields.push_back(std::move(field));
  return nodes[node].fields.back();
}

void Structure::arrange() {
  assign_pools(*this);
  assign_origins(*this, 0, finest_size(*this, 0));
  for (int pool = 0; pool < std::ssize(pools); ++pool) arrange_pool(*this, pool);
  signature = signature_of(*this);
}

bool Structure::contains(int ancestor, int node) const {
  while (node > ancestor) node = nodes[node].parent;
  return node == ancestor;
}

std::string Structure::describe_bounds(int node) const {
  std::vector<std::string> ranges;
  ranges.reserve(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const int begin = nodes[node].origin[axis];
    ranges.push_back(fmt::format("[{}, {})", begin, begin + nodes[node].size[axis]));
  }
  return fmt::format("{}", fmt::join(ranges, " x "));
}

}  // namespace lacuna::detail
