// Scans and sorts in the memory of a context's GPU. They queue their work and do not wait. Each throws MemoryError.
#pragma once

#include "core/gpu/buffer.hpp"

namespace lacuna::detail {

/// Replaces each of `count` numbers by the sum of those before it, and writes the total after the last.
LACUNA_EXPORT void scan_on_gpu(const ContextState& context, std::int64_t* numbers, std::int64_t count);

struct SortedKeys {
  GpuBuffer<std::uint64_t> keys;
  GpuBuffer<std::uint32_t> order;  ///< each key's position before the sort
};

/// Sorts the first `count` keys, which are all below 2^bits. Equal ones keep their order. Throws UsageError for 2^32
/// keys or more. Both buffers of the result have `count` items.
[[nodiscard]] LACUNA_EXPORT SortedKeys sort_on_gpu(const ContextState& context, GpuBuffer<std::uint64_t> keys,
                                                   std::int64_t count, int bits);

/// `target[i] = source[order[i]]`, for records of `bytes` each, which is a multiple of 4.
LACUNA_EXPORT void gather_on_gpu(const ContextState& context, const std::byte* source,
                                 const GpuBuffer<std::uint32_t>& order, std::byte* target, int bytes);

}  // namespace lacuna::detail
