// Whole private copies of an array, for the additions, minima or maxima of one loop (see tile_plan.hpp).
#pragma once

#include "runtime/cpu/tile_cache.hpp"

namespace lacuna::detail {

/// Whether each thread can have the plan's array to itself. The copies must cost less to clear and merge than the loop
/// gains from them, so their size follows the loop's, and not the number of threads times the array's.
bool affords_own_arrays(const TilePlan& plan, const TileCache::Setting& setting);

/// Whether one thread that adds in place would end sooner than all the threads with tiles, as it does if the loop has
/// little to do but its additions. `cost` is Task::cost.
bool is_quicker_in_place(const TilePlan& plan, const TileCache::Setting& setting, std::int64_t cost);

/// Given `affords_own_arrays`, whether the first thread should take a copy too, and leave the real array alone until
/// the loop ends. Its sums of `float`s then start from zero, and lose nothing to the numbers that the array holds.
bool affords_first_copy(const TilePlan& plan, const TileCache::Setting& setting);

/// One thread's copy. It has the array's own layout, so the same code serves both.
class ArrayCopy {
 public:
  /// Fills the copy with the combiner's identity, and gives its data. Throws MemoryError.
  std::byte* begin(const TilePlan& plan, const TileCache::Setting& setting);
  /// Combines the elements from `first` to `last` into `data`, which is the real array's or another copy's.
  void merge(const TilePlan& plan, const Resource& resource, std::byte* data, std::int64_t first,
             std::int64_t last) const;

  [[nodiscard]] std::int64_t bytes() const { return memory_.bytes(); }

 private:
  Allocation memory_;
};

}  // namespace lacuna::detail
