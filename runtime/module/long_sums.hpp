// Long sums, which keep a scatter of `float`s accurate.
//
// A `float` that has taken 2^24 equal terms takes no more, and it loses digits long before that. Counting each cell's
// additions would double the cost of a scatter, and so would adding in `double`. So instead one addition in a few
// thousand, chosen at random, *drains* its place: the total so far moves to a `double` in a hash table, and the place
// starts again from zero. After the loop, the table's sums are added back:
//
//     the float     1  2  3  0  1  2  3  4  0  1        8
//     its long sum           3              7           0
//
// Every addition has the same chance, so the runs between drains have the same length in each cell, whatever the cell's
// share of the additions. The error of a sum is that of one such run, however many terms there are.
//
// A cell's first run is the worst, since it may start from a number so large that every term is lost. Sums in a tile or
// a copy start from zero, and are safe from that. Where terms go straight to the real cells, a loop takes a *look* at
// one addition in about a thousand. A look is cheaper than a drain, and drains only a place that seems to need it.
#pragma once

#include <cstdint>

namespace lacuna::detail {

/// The mean length of a run on a GPU. On the CPU, where a drain costs a few hundred additions, it is half the mean.
inline constexpr std::int64_t additions_a_drain = 1 << 12;
/// Likewise, the mean distance between looks.
inline constexpr std::int64_t additions_a_look = 1 << 9;

/// An entry of the hash table, which has a power of two of them, and is probed linearly.
struct LongSum {
  float* place;  ///< null if the entry is free
  double sum;

  static constexpr std::uint32_t hash(std::uint64_t key) { return key * 0x9e37'79b9'7f4a'7c15 >> 32; }
};

/// What compiled code sees of a CPU thread's long sums. Each gang subtracts its lanes, and calls the runtime if the
/// result is negative.
struct DrainTimer {
  std::int64_t additions_left = 0;
};

/// The table on a GPU, which all threads share. It is empty between tasks.
struct GpuLongSums {
  LongSum* entries = nullptr;
  std::uint32_t* count = nullptr;  ///< of the entries in use; once that is half of them, no more places are drained
  std::int64_t size = 0;           ///< 0 if the task is too short to need drains
};

}  // namespace lacuna::detail
