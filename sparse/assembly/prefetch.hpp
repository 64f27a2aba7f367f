#pragma once

#include "core/memory.hpp"

namespace lacuna::detail {

/// Starts loading a range of memory into the second-level cache.
inline void prefetch(const void* begin, const void* end) {
  for (const auto* line = static_cast<const std::byte*>(begin); line < end; line += cache_line_bytes) {
    __builtin_prefetch(line, 0, 2);
    asm volatile("");  // GCC deletes a loop that only prefetches
  }
}

}  // namespace lacuna::detail
