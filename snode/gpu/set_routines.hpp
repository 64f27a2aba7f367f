// The arguments of the routines in set_routines.cu.
#pragma once

#include "snode/bulk/brick.hpp"
#include "snode/bulk/value_test.hpp"
#include "snode/gpu/list_routines.hpp"

namespace lacuna::detail {

/// Bricks that are not empty, and an open-addressed table of their positions, counted from 1.
struct SetView {
  Brick* bricks;
  std::int64_t size;  ///< of the set or, while it is being made, of the room for it
  std::uint32_t* table;
  std::uint64_t last;    ///< one less than the table's size, which is a power of two
  std::uint64_t* count;  ///< exceeds `size` if there was too little room
};

/// The active cells of pieces of up to 64, moved by `offset`.
struct GatherActive {
  BrickShape shape;
  Pieces pieces;
  Point offset;
  SetView result;
  std::span<const PlaneView> planes;  ///< if there are any, only the cells whose values there pass the test
  ValueTest test;
};

struct SubtractSets {
  SetView a;
  SetView b;
  SetView result;
};

/// For dilating a set, or finding its rim.
struct VisitNeighbors {
  BrickShape shape;
  SetView cells;
  int reach;       ///< along how many axes at once a neighbour may lie
  int directions;  ///< 3 to the power of the axes
  Region bounds;
  SetView result;
};

struct CoarsenSet {
  BrickShape shape;
  SetView cells;
  Coarsening map;
  SetView result;
};

struct Witness {
  std::uint32_t is_found;
  Point cell;
};

struct FindOutside {
  BrickShape shape;
  SetView cells;
  Region bounds;
  Witness* witness;
};

/// A team for each word of each brick.
struct ApplySet {
  Teams teams;
  BrickShape shape;
  SetView cells;
  const NodeView* node;
  Inactive fill;
};

}  // namespace lacuna::detail
