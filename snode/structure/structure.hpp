// Where everything of a layout lives in memory. Both the host code and the compiler work from this description.
//
// A *container* is the box of a node's cells that lies in one cell of its parent. A *block* is what a pointer's slot
// refers to: everything below that cell, down to and including the slots of the next pointers. The root's cell is a
// block too. Blocks of one pointer node come from one *pool*, in *chunks* of a power of two of them.
//
// A chunk is a series of *planes*: one for each component of each field, for each node's mask, and for each node's
// slots. A plane holds its values for all blocks of the chunk, so a sweep streams only the fields that it uses. In
// a plane, cell i of a container has the index (index of the parent's cell) * (cells a container) + i, where a
// block's index is its place in the chunk and the last axis runs fastest. An interleaved field's planes overlap, with a
// stride.
//
// A hash node is a pointer whose slots are in a table. It has one cell a container, and each is known by the block that
// it refers to. A dynamic node is a bitmasked one, below a pointer if its lists can be long, with a field of lengths
// on the parent.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lacuna/core/export.hpp>
#include <lacuna/core/scalar_type.hpp>
#include <lacuna/snode/kinds.hpp>

#include "core/derivative.hpp"
#include "snode/structure/lowest_bit.hpp"

namespace lacuna::detail {

/// One integer for each axis. Beyond the layout's axes, coordinates are 0 and extents are 1.
using Cell = std::array<int, max_axes>;

/// The number of a block in its pool. The lowest numbers, one for each value of Inactive that the layout uses, are
/// shared read-only blocks full of constants: every slot refers to some block, so reading needs no branch.
using BlockNumber = std::uint32_t;

/// A node's cell, or the container that a cell holds, as a block and an index within that block.
struct Place {
  BlockNumber block = 0;
  std::int64_t index = 0;
};

/// A container's number in its pool: block * (containers a block) + index.
using ContainerNumber = std::uint32_t;

struct Container {
  ContainerNumber number;
  Cell first_cell;  ///< counted from the node's origin
};

constexpr int floor_divide(int value, int divisor) {
  if ((divisor & (divisor - 1)) == 0) return value >> lowest_bit(static_cast<unsigned>(divisor));
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

struct NodeInfo {
  NodeKind kind = NodeKind::dense;
  int parent = -1;
  Cell extents{1, 1, 1, 1};  ///< of one container
  Cell size{1, 1, 1, 1};     ///< of the whole node or, below a hash, of what lies in one of its cells
  std::vector<int> children;
  std::vector<int> fields;
  int field_holder = -1;   ///< a pointer's fields live in this child, which is dense and has a single cell
  bool unbounded = false;  ///< a hash node, or below one

  // Of a dynamic node.
  int capacity = 0;
  int lengths = -1;  ///< the index of the field of lengths

  // Set by Structure::arrange.
  Cell origin{};
  Cell low{};   ///< the first cell, from the origin; 0 unless the node is unbounded
  Cell high{};  ///< the last
  std::int64_t container_cells = 1;
  std::int64_t block_cells = 1;
  int pool = 0;            ///< holds this node's cells
  int child_pool = 0;      ///< holds its children's cells
  std::int64_t plane = 0;  ///< byte offset in a chunk of the mask or the slots

  /// Whether each active cell has a block of its own.
  [[nodiscard]] bool holds_blocks() const { return kind == NodeKind::pointer || kind == NodeKind::hash; }
  /// Whether the user gave the node no children.
  [[nodiscard]] bool is_childless() const { return std::ssize(children) == (field_holder < 0 ? 0 : 1); }
  [[nodiscard]] bool is_list() const { return capacity > 0; }

  /// The coordinates counted from the origin, if `cell` is inside the node.
  [[nodiscard]] std::optional<Cell> from_origin(std::span<const int> cell) const;
};

/// A field of numbers, vectors or matrices, or one member of a field of structs. Members follow each other.
struct FieldInfo {
  std::string name;
  std::string member_name{};
  ElementType element;
  int node = 0;  ///< never one that holds blocks
  std::array<std::vector<std::byte>, 2> constants{};

  int members = 1;        ///< how many the element has, if this is the first; otherwise 0
  int member_offset = 0;  ///< in the whole element
  int stride = 0;         ///< the bytes from one cell to the next in a plane
  bool interleaved = false;

  Role role = Role::value;
  int gradient = -1;  ///< the index of a field
  int tangent = -1;

  // Set by Structure::arrange: the byte offset in a chunk of each component's plane.
  std::vector<std::int64_t> planes{};
  /// Likewise: the first field whose planes differ from these only by where they start. A member of a struct, or a
  /// field of lengths, is like no other.
  int first_alike = -1;

  [[nodiscard]] const std::byte* constant(Inactive which) const { return constants[static_cast<int>(which)].data(); }
};

struct PoolInfo {
  int owner = 0;        ///< the pointer node, or the root
  int chunk_shift = 0;  ///< log2 of the blocks in a chunk
  std::int64_t chunk_bytes = 0;
};

/// Parents come before their children. Node 0 is the root and pool 0 holds its one block.
struct LACUNA_EXPORT Structure {
  int axes = 1;
  Cell origin{};
  std::vector<NodeInfo> nodes{NodeInfo{}};
  std::vector<FieldInfo> fields;
  BlockNumber shared_blocks = 1;

  // Set by arrange.
  std::vector<PoolInfo> pools;
  /// Equal for two structures exactly when the same machine code serves both. Names and constants play no part.
  std::vector<std::int32_t> signature;

  int add_node(int parent, NodeKind kind, std::span<const int> extents);
  int add_list(int parent, int capacity);
  int add_field(int node, FieldInfo field);
  /// The node in which to place the fields of `node`: its field holder if it holds blocks, and otherwise itself.
  int add_field_holder(int node);

  /// Decides the pools and planes. Throws UsageError if a size or a coordinate overflows.
  void arrange();

  /// Whether `ancestor` is `node` or lies above it.
  [[nodiscard]] bool contains(int ancestor, int node) const;
  /// The nodes from a child of the root down to `node`.
  [[nodiscard]] std::vector<int> path_to(int node) const;

  /// The first member of the element that this field is part of.
  [[nodiscard]] int whole_of(int field) const {
    while (fields[field].members == 0) --field;
    return field;
  }

  /// The node that the user made: `node` itself or, if `node` is a field holder, its parent.
  [[nodiscard]] int owner_of(int node) const {
    return node > 0 && nodes[nodes[node].parent].field_holder == node ? nodes[node].parent : node;
  }

  /// The nearest node at or above `node` that is not dense, or else the root. It decides which cells are active.
  [[nodiscard]] int decider_of(int node) const {
    while (node > 0 && nodes[node].kind == NodeKind::dense) node = nodes[node].parent;
    return node;
  }

  /// The cell, in the field of lengths, of the list that contains `cell`. Both cells count from their nodes' origins.
  [[nodiscard]] Cell list_of(Cell cell) const {
    cell[axes - 1] = 0;
    return cell;
  }

  /// The node that has a whole list in one container: the list's own node, or the pointer node above the list's pieces.
  [[nodiscard]] int top_of_list(int list) const {
    return nodes[list].capacity > nodes[list].container_cells ? nodes[list].parent : list;
  }

  /// Of the lists whose lengths are this field.
  [[nodiscard]] int capacity_of_lists(int lengths) const {
    return std::ranges::find(nodes, lengths, &NodeInfo::lengths)->capacity;
  }

  /// How many blocks a pool has from the start: the root's one, or the shared ones.
  [[nodiscard]] BlockNumber fixed_blocks(int pool) const { return pool == 0 ? 1 : shared_blocks; }

  /// Throws UsageError if `which` is the interior and no field has an interior constant.
  void require_constant(Inactive which) const;
  /// Throws UsageError if `which` is the interior and the layout has a hash node.
  void require_whole_can_be(Inactive which) const;

  /// For messages: "field 'u'", or "a node of field 'u'".
  [[nodiscard]] std::string describe_field(int field) const;
  [[nodiscard]] std::string describe_node(int node) const;
  /// For messages: "[0, 8) x [-4, 4)".
  [[nodiscard]] std::string describe_bounds(int node) const;
};

}  // namespace lacuna::detail
