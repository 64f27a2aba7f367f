// Scan and compaction. They run on all the context's threads, and give the same bits with any number of them.
// They cannot be called from inside a kernel.
#pragma once

#include <concepts>
#include <cstdint>

#include <lacuna/core/array.hpp>

namespace lacuna {

namespace detail {

template <class T>
concept Summable =
    std::same_as<T, int> || std::same_as<T, std::int64_t> || std::same_as<T, float> || std::same_as<T, double>;

template <class T>
LACUNA_EXPORT T scan_array(const Array<T>& values, const Array<T>& sums);

}  // namespace detail

/// Sets each of `sums` to the sum of the `values` before it, and returns the sum of them all. The two may be one array.
/// Floats are added in double.
///
/// Throws UsageError if the sizes or contexts differ, and NumericalError if a sum of integers does not fit T. Nothing
/// is written then.
template <detail::Summable T>
T exclusive_scan(const Array<T>& values, const Array<T>& sums) {
  return detail::scan_array(values, sums);
}

/// The indices at which `flags` is true, in increasing order. To compact an array, write
/// `x = gather(x, indices_where(alive))`.
[[nodiscard]] LACUNA_EXPORT Array<int> indices_where(const Array<bool>& flags);

}  // namespace lacuna
