#pragma once

#include "core/memory.hpp"

namespace lacuna::detail {

/// Starts loading a range of memory into the cache.
inline void prefetch(const void* begin, const void* end) {
  for (const auto* line = static_cast<const std::byte*>(begin); line < end; line += cache_line_bytes) {
    __builtin_prefetch(line);
    asm volatile("");  // GCC deletes a loop that only prefetches
  }
}

}  // namespace lacuna::detail
