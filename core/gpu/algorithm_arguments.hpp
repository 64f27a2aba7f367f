// What algorithms.cpp hands to algorithms.cu.
#pragma once

#include <cstddef>

#include "core/gpu/tiles.hpp"

namespace lacuna::detail {

struct ScanArguments {
  Shares shares;
  std::int64_t* numbers;
  std::int64_t* share_sums;
};

/// Each thread of a block looks after one value of a digit.
inline constexpr int digit_bits = 8;
inline constexpr int digit_values = 1 << digit_bits;
static_assert(digit_values == tile_threads);

struct SortArguments {
  Shares shares;
  const std::uint64_t* keys;
  const std::uint32_t* order;  ///< null while the keys have not moved
  std::uint64_t* sorted_keys;
  std::uint32_t* sorted_order;
  std::int64_t* places;  ///< by digit, then by share: first a count of keys, and then where the first goes
  int bit;               ///< the lowest of the digit; for `sort_one_tile`, the first that no key uses
};

struct GatherArguments {
  const std::byte* source;
  const std::uint32_t* order;
  std::byte* target;
  std::int64_t count;
  int bytes;
};

}  // namespace lacuna::detail
