// What reorder_on_gpu.cpp hands to reorder.cu.
#pragma once

#include <lacuna/core/scalar_type.hpp>

#include "core/gpu/tiles.hpp"
#include "numerics/arrays/cell_keys.hpp"
#include "numerics/arrays/key_ranks.hpp"

namespace lacuna::detail {

struct PackedPositions {
  const void* coordinates;
  ScalarType type;
  std::int64_t count;
  int axis_count;
  std::array<CellAxis, most_cell_axes> axes;
};

/// The cells that some positions lie in, and the first position that lies in none.
struct CellBounds {
  int lowest[most_cell_axes] = {INT_MAX, INT_MAX, INT_MAX, INT_MAX};
  int highest[most_cell_axes] = {INT_MIN, INT_MIN, INT_MIN, INT_MIN};
  int first_stray = INT_MAX;
};

struct CellMeasuring {
  PackedPositions positions;
  Shares shares;
  CellBounds* bounds;
};

struct KeyMaking {
  PackedPositions positions;
  CellKey key;
  const std::uint32_t* order;  ///< by the less significant keys, if there are any
  std::uint64_t* keys;
};

struct KeyRanking {
  KeyRanks keys;
  std::int64_t count;
  std::uint64_t* ranks;
};

/// It counts positions from the end, so that zeros stand for none.
struct OrderCheck {
  const int* order;
  int count;
  int* first_uses;  ///< of each index
  int* first_misfit;
};

}  // namespace lacuna::detail
