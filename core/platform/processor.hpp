// What x86 processors do faster than portable code. Each function has a portable form too.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/memory.hpp"

namespace lacuna::detail {

#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(const Work& work) {
  work();
}
#endif

/// Calls `work`, compiled for wider vectors and an instruction that counts bits, if the processor has them. Nothing
/// is fused or reordered, so the results have the same bits.
template <class Work>
void run_widely(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(work);
#endif
  work();
}

/// Starts loading a range of memory into the second-level cache.
inline void prefetch(const void* begin, const void* end) {
  for (const auto* line = static_cast<const std::byte*>(begin); line < end; line += cache_line_bytes) {
    __builtin_prefetch(line, 0, 2);
    asm volatile("");  // GCC deletes a loop that only prefetches
  }
}

/// Which of `Count` numbers equal `wanted`, as a bit for each.
template <int Count>
std::uint32_t mask_of_equal(const std::uint16_t* numbers, std::uint16_t wanted) {
  static_assert(Count == 16 || Count == 32);
  std::uint32_t bits = 0;
#ifdef __SSE2__
  const auto compare = [&](int first) {
    return _mm_cmpeq_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(numbers + first)), _mm_set1_epi16(wanted));
  };
  for (int k = 0; k < Count; k += 16) {
    bits |= static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_packs_epi16(compare(k), compare(k + 8)))) << k;
  }
#else
  for (int k = 0; k < Count; ++k) bits |= static_cast<std::uint32_t>(numbers[k] == wanted) << k;
#endif
  return bits;
}

}  // namespace lacuna::detail
