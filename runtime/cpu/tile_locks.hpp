#pragma once

#include <tbb/spin_mutex.h>

#include "runtime/module/tile_plan.hpp"

namespace lacuna::detail {

/// Threads add their tiles to real cells with plain arithmetic, under the lock of the box of bases that holds those
/// cells.
class TileLocks {
 public:
  static constexpr int count = 256;

  /// `box` counts boxes from the origin.
  [[nodiscard]] static int index_of(const Cell& box) {
    unsigned index = 0;
    for (const int coordinate : box) index = index * 37 + static_cast<unsigned>(coordinate);
    return static_cast<int>(index % count);
  }

  [[nodiscard]] tbb::spin_mutex& operator[](int index) { return locks_[index].mutex; }

 private:
  struct alignas(cache_line_bytes) Lock {
    tbb::spin_mutex mutex;
  };
  std::array<Lock, count> locks_;
};

}  // namespace lacuna::detail
