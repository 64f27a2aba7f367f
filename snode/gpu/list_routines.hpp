// The arguments of the routines in list_routines.cu.
#pragma once

#include "snode/gpu/teams.hpp"
#include "snode/gpu/views.hpp"

namespace lacuna::detail {

/// The containers of a block list, each cut into pieces of consecutive cells.
struct Pieces {
  const NodeView* node;
  const Container* containers;
  std::int64_t count;
  std::int64_t in_container;
  int cells;  ///< in each piece but the last of a container
};

/// For each piece of up to 64 cells: which are active, and how many active cells come before. `offsets` may be null.
struct Census {
  Pieces pieces;
  std::uint64_t* masks;
  std::int64_t* offsets;
};

/// Gives each active cell of a census its container of `child`.
struct ListContainers {
  Census census;
  const NodeView* child;
  Container* result;
};

struct ListCells {
  Census census;
  int* coordinates;
};

struct NumberCells {
  Census census;
  std::int64_t plane;
};

struct ListNeighbors {
  const NodeView* node;
  std::span<const Container> containers;
  Cell step;
  ContainerNumber* result;
};

/// The cubes of 16 cells a side that a hash node's cells lie in.
struct CubeRange {
  Cell low;
  Cell high;
  std::uint32_t cells;
};

/// Lists the active cells of a hash node in any order.
struct ListEntries {
  const PoolView* pool;
  Container* result;
  CubeRange* range;
};

/// A cell's sort key is its cube, counted from `low` with `widths` bits an axis, followed by its place in the cube. One
/// launch makes the low or the high 64 bits of each key.
struct MakeKeys {
  std::span<const Container> cells;
  int axes;
  Cell low;
  Cell widths;
  bool is_high;
  std::uint64_t* keys;
};

inline constexpr int cube_bits = 4;

}  // namespace lacuna::detail
