#pragma once

#include <cstdint>

#include "core/context_state.hpp"

namespace lacuna::detail {

struct KeyedIndex {
  std::uint32_t key;
  int index;
};

/// Sorts stably by keys that are all below 2^bits.
void radix_sort(ContextState& context, Buffer<KeyedIndex>& items, int bits);

}  // namespace lacuna::detail
