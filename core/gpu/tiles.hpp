#pragma once

#include <algorithm>
#include <cstdint>

namespace lacuna::detail {

/// A thread block works on a long array one tile at a time, with a few items in each thread.
inline constexpr int tile_threads = 256;
inline constexpr int thread_items = 8;
inline constexpr int tile_items = tile_threads * thread_items;

/// Gives each thread block one share of an array: a run of whole tiles. The division depends only on the number of
/// items, so sums are rounded alike on every GPU.
struct Shares {
  /// Enough to fill any GPU, and few enough that each block can add up a number from every other.
  static constexpr std::int64_t most = 2048;

  explicit constexpr Shares(std::int64_t item_count)
      : items(item_count), length((item_count / (tile_items * most) + 1) * tile_items) {}

  /// At least 1.
  [[nodiscard]] constexpr std::int64_t count() const { return (items - 1) / length + 1; }
  [[nodiscard]] constexpr std::int64_t begin(std::int64_t share) const { return share * length; }
  [[nodiscard]] constexpr std::int64_t end(std::int64_t share) const { return std::min(items, begin(share + 1)); }

  std::int64_t items;
  std::int64_t length;
};

}  // namespace lacuna::detail
