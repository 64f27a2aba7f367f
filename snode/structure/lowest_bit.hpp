#pragma once

#include <bit>
#include <cstdint>

namespace lacuna::detail {

/// The position of the lowest bit that is set. In device code, nvcc turns the functions of <bit> into wrong constants
/// without a warning, so whatever the GPU shares with the host calls this.
#ifdef __CUDA_ARCH__
__host__ __device__ inline int lowest_bit(std::uint64_t word) { return __ffsll(static_cast<long long>(word)) - 1; }
#else
constexpr int lowest_bit(std::uint64_t word) { return std::countr_zero(word); }
#endif

}  // namespace lacuna::detail
