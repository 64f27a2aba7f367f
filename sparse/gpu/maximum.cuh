#pragma once

#include <cstdint>

namespace lacuna::detail {

/// One thread's part in finding a largest magnitude or a first index, for Maxima. Both are found as a maximum of 64-bit
/// words, in any order: a larger magnitude has larger bits, NaN has the largest, and an index is complemented.
class Maximum {
 public:
  __device__ void offer(double value) { raise(__double_as_longlong(value) & INT64_MAX); }
  __device__ void flag(std::int64_t index) { raise(~index); }

  /// Every thread of the warp calls this.
  __device__ void publish(std::uint64_t* target) {
    for (int distance = 16; distance > 0; distance /= 2) raise(__shfl_xor_sync(~0U, word_, distance));
    // The target only rises, so a stale look at it costs no more than an atomic that was not needed.
    if (threadIdx.x % 32 == 0 && word_ > *static_cast<volatile std::uint64_t*>(target)) {
      atomicMax(reinterpret_cast<unsigned long long*>(target), word_);
    }
  }

 private:
  __device__ void raise(unsigned long long word) { word_ = max(word_, word); }

  unsigned long long word_ = 0;
};

}  // namespace lacuna::detail
