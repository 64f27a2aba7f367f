// Whole private copies of an array, for the additions, minima or maxima of one loop (see tile_plan.hpp).
#pragma once

#include "runtime/cpu/tile_cache.hpp"

namespace lacuna::detail {

/// Whether each thread can have the plan's array to itself. The copies must cost less to clear and merge than the loop
/// gains from them, so their size follows the loop's, and not the number of threads times the array's.
bool affords_own_arrays(const TilePlan& plan, const TileCache::Setting& setting);

/// One thread's copy. It has the array's own layout, so the same code serves both.
class ArrayCopy {
 public:
  /// Fills the copy with the combiner's identity, and gives its data. Throws MemoryError.
  std::byte* begin(const TilePlan& plan, const TileCache::Setting& setting);
  /// Combines the elements from `first` to `last` into the real array.
  void merge(const TilePlan& plan, const Resources& resources, std::int64_t first, std::int64_t last) const;

  [[nodiscard]] std::int64_t bytes() const { return memory_.bytes(); }

 private:
  Allocation memory_;
};

}  // namespace lacuna::detail
