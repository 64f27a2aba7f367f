// Copies that bypass the cache. They spare the read of each line that is about to be overwritten.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <cstring>

#include "core/memory.hpp"

namespace lacuna::detail {

/// Like `memcpy`, but other threads may read the copy only after this thread has called `finish_streaming`.
inline void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
#ifdef __SSE2__
  if (reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes == 0 && bytes % cache_line_bytes == 0) {
    for (std::int64_t done = 0; done < bytes; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    return;
  }
#endif
  std::memcpy(to, from, bytes);
}

inline void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace lacuna::detail
