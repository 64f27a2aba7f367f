#pragma once

#include <cstdint>

#include <lacuna/core/array.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail {

struct KeyedIndex {
  std::uint32_t key;
  int index;
};

/// Sorts stably by the lowest `bits` of the keys, which must agree in all the others.
void radix_sort(ContextState& context, Buffer<KeyedIndex>& items, int bits);

[[nodiscard]] Array<int> indices_of(const std::shared_ptr<ContextState>& context, const Buffer<KeyedIndex>& items);

}  // namespace lacuna::detail
