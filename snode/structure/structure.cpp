#include "snode/structure/structure.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "core/fail.hpp"
#include "core/memory.hpp"

namespace lacuna::detail {
namespace {

/// A list's cells come in pieces of about twice the square root of its capacity, which balances the slots of an empty
/// list against the unused end of a short one.
int list_piece(int capacity) {
  constexpr int shortest = 32;
  return std::min(capacity, std::max(shortest, 2 << std::bit_width(static_cast<unsigned>(capacity - 1)) / 2));
}

}  // namespace

std::optional<Cell> NodeInfo::from_origin(std::span<const int> cell) const {
  Cell local{};
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t offset = std::int64_t{cell[axis]} - origin[axis];
    if (offset < low[axis] || offset > high[axis]) return std::nullopt;
    local[axis] = static_cast<int>(offset);
  }
  return local;
}

int Structure::add_node(int parent, NodeKind kind, std::span<const int> extents) {
  if (nodes[parent].is_list()) fail("a dynamic node cannot have children; place fields on it");
  if (kind == NodeKind::hash && parent != 0) fail("a hash node has no bounds, so only the root can hold one");
  NodeInfo node{.kind = kind, .parent = parent, .size = nodes[parent].size};
  node.unbounded = kind == NodeKind::hash || nodes[parent].unbounded;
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

int Structure::add_list(int parent, int capacity) {
  constexpr int most = 1 << 30;
  const int last = axes - 1;
  if (capacity <= 0 || capacity > most) fail("a list's capacity must be from 1 to 2^30, not {}", capacity);
  if (nodes[parent].size[last] != 1 || origin[last] != 0) {
    fail("a list runs along the last axis from 0, so the nodes above it need an extent of 1 there, and the origin a 0");
  }
  // The root has an origin of its own, and the lengths need the list's.
  if (parent == 0) parent = add_node(0, NodeKind::dense, {});
  Cell piece{1, 1, 1, 1};
  Cell pieces{1, 1, 1, 1};
  piece[last] = list_piece(capacity);
  pieces[last] = static_cast<int>(divide_up(capacity, piece[last]));
  const int list =
      add_node(pieces[last] > 1 ? add_node(parent, NodeKind::pointer, pieces) : parent, NodeKind::bitmasked, piece);

  const std::vector<std::byte> zero(sizeof(int));
  const int lengths =
      add_field(parent, {.element = {ScalarType::i32}, .constants = {zero, zero}, .stride = sizeof(int)});
  nodes[list].capacity = capacity;
  nodes[list].lengths = lengths;
  return list;
}

int Structure::add_field_holder(int node) {
  if (!nodes[node].holds_blocks()) return node;
  if (nodes[node].field_holder < 0) {
    const int holder = add_node(node, NodeKind::dense, {});
    nodes[node].field_holder = holder;
  }
  return nodes[node].field_holder;
}

int Structure::add_field(int node, FieldInfo field) {
  field.node = add_field_holder(node);
  nodes[field.node].fields.push_back(static_cast<int>(fields.size()));
  fields.push_back(std::move(field));
  return static_cast<int>(fields.size()) - 1;
}

std::vector<int> Structure::path_to(int node) const {
  std::vector<int> path;
  for (; node > 0; node = nodes[node].parent) path.insert(path.begin(), node);
  return path;
}

bool Structure::contains(int ancestor, int node) const {
  while (node > ancestor) node = nodes[node].parent;
  return node == ancestor;
}

void Structure::require_constant(Inactive which) const {
  if (static_cast<BlockNumber>(which) < shared_blocks) return;
  fail("no field of this tree has an interior constant; set FieldOptions::interior when placing one");
}

void Structure::require_whole_can_be(Inactive which) const {
  if (which == Inactive::background || std::ranges::none_of(nodes, &NodeInfo::unbounded)) return;
  fail("a hash node has no bounds, so the whole of it cannot be interior");
}

std::string Structure::describe_field(int field) const {
  const auto list = std::ranges::find(nodes, field, &NodeInfo::lengths);
  if (list != nodes.end()) return "the lists of " + describe_node(static_cast<int>(list - nodes.begin()));
  const FieldInfo& info = fields[field];
  return fmt::format("field '{}{}{}'", info.name, info.member_name.empty() ? "" : ".", info.member_name);
}

std::string Structure::describe_node(int node) const {
  for (const FieldInfo& field : fields) {
    if (field.name.empty() || !contains(owner_of(node), field.node)) continue;
    return fmt::format("{} field '{}'", field.node == node ? "the node of" : "a node above", field.name);
  }
  return "a node with no fields";
}

std::string Structure::describe_bounds(int node) const {
  std::vector<std::string> ranges;
  ranges.reserve(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t start = nodes[node].origin[axis];
    ranges.push_back(fmt::format("[{}, {})", start + nodes[node].low[axis], start + nodes[node].high[axis] + 1));
  }
  return fmt::format("{}", fmt::join(ranges, " x "));
}

}  // namespace lacuna::detail
