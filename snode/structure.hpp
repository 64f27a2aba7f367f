// Where everything of a layout lives in memory. Both the host code and the compiler work from this description.
//
// A *container* is the box of a node's cells that lies in one cell of its parent. A *block* is what a pointer's slot
// refers to: everything below that cell, down to and including the slots of the next pointers. The root's cell is a
// block too. Blocks of one pointer node come from one *pool*, in *chunks* of a power of two of them.
//
// A chunk is a series of *planes*: one for each component of each field, for each node's mask, and for each node's
// slots. A plane holds its values for all blocks of the chunk, so a sweep streams only the fields that it uses. In
// a plane, cell i of a container has the index (index of the parent's cell) * (cells a container) + i, where a
// block's index is its place in the chunk and the last axis runs fastest.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lacuna/snode/handles.hpp>

namespace lacuna::detail {

/// One integer for each axis. Beyond the layout's axes, coordinates are 0 and extents are 1.
using Cell = std::array<int, max_axes>;

/// The number of a block in its pool. The lowest numbers, one for each value of Inactive that the layout uses, are
/// shared read-only blocks full of constants: every slot refers to some block, so reading needs no branch.
using BlockNumber = std::uint32_t;

struct NodeInfo {
  NodeKind kind = NodeKind::dense;
  int parent = -1;
  Cell extents{1, 1, 1, 1};  ///< of one container
  Cell size{1, 1, 1, 1};     ///< of the whole node
  std::vector<int> children;
  std::vector<int> fields;
  int field_holder = -1;  ///< a pointer's fields live in this child, which is dense and has a single cell

  // Set by Structure::arrange.
  Cell origin{};
  std::int64_t container_cells = 1;
  std::int64_t block_cells = 1;
  int pool = 0;            ///< holds this node's cells
  int child_pool = 0;      ///< holds its children's cells
  std::int64_t plane = 0;  ///< byte offset in a chunk of the mask or the slots

  /// The coordinates counted from the origin, if `cell` is inside the node.
  [[nodiscard]] std::optional<Cell> from_origin(std::span<const int> cell) const;
};

struct FieldInfo {
  std::string name;
  ElementType element;
  int node = 0;  ///< never a pointer
  std::array<std::vector<std::byte>, 2> constants;

  // Set by Structure::arrange: the byte offset in a chunk of each component's plane.
  std::vector<std::int64_t> planes;

  [[nodiscard]] const std::byte* constant(Inactive which) const { return constants[static_cast<int>(which)].data(); }
};

struct PoolInfo {
  int owner = 0;        ///< the pointer node, or the root
  int chunk_shift = 0;  ///< log2 of the blocks in a chunk
  std::int64_t chunk_bytes = 0;
};

/// Parents come before their children. Node 0 is the root and pool 0 holds its one block.
struct Structure {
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
  int add_field(int node, FieldInfo field);

  /// Decides the pools and planes. Throws UsageError if a size or a coordinate overflows.
  void arrange();

  /// Whether `ancestor` is `node` or lies above it.
  [[nodiscard]] bool contains(int ancestor, int node) const;

  /// For messages: "[0, 8) x [-4, 4)".
  [[nodiscard]] std::string describe_bounds(int node) const;
};

}  // namespace lacuna::detail
