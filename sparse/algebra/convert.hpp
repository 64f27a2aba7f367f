// The same matrix in other storage. No result refers to borrowed memory.
#pragma once

#include <optional>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

template <class T>
std::shared_ptr<const Pattern> owned_pattern(const Csr<T>& a) {
  if (!a.pattern->is_borrowed()) return a.pattern;
  return make_pattern(*a.context, a.pattern->rows(), a.pattern->columns(),
                      [&](int row, const auto& emit) { std::ranges::for_each(a.pattern->row(row), emit); });
}

/// The pattern that `a` has in single numbers.
template <class T>
std::shared_ptr<const Pattern> pattern_of_numbers(const Csr<T>& a) {
  if (a.block == 1) return owned_pattern(a);
  return make_pattern(*a.context, a.rows(), a.columns(), [&](int row, const auto& emit) {
    a.for_each_in_row(row, [&](int column, const T& /*value*/) { emit(column); });
  });
}

/// A matrix with the pattern of `a` and new values, `map` of each old one.
template <class T, class Map>
auto map_values(const Csr<T>& a, const Map& map) {
  constexpr std::int64_t grain = 1 << 15;
  auto result = Csr<std::invoke_result_t<Map, T>>::allocate(a.context, owned_pattern(a), a.block);
  a.context->parallel_for(a.size(), grain, [&](std::int64_t begin, std::int64_t end) {
    std::transform(a.values.get() + begin, a.values.get() + end, result.values.get() + begin, map);
  });
  return result;
}

template <class T>
Csr<T> copy_values(const Csr<T>& a) {
  Csr<T> copy = map_values(a, [](T value) { return value; });
  copy.routes = a.routes;
  return copy;
}

/// `a` in blocks of a size that divides its extents. Shares the data of `a` where it can.
template <class T>
Csr<T> with_block(const Csr<T>& a, int block);

/// `a` on another pattern of the same shape, with zeros in the new slots; nothing if `pattern` lacks a slot of `a`.
template <class T>
std::optional<Csr<T>> on_pattern(const Csr<T>& a, const std::shared_ptr<const Pattern>& pattern);

}  // namespace lacuna::detail
