// Scales for the rows and columns of a small matrix, which make its pivots, and the test of whether it is singular,
// independent of units. They are powers of two, so scaling rounds nothing.
#pragma once

#include <limits>

#include <lacuna/runtime/trace/bits.hpp>

#include "numerics/decompositions/block.hpp"

namespace lacuna::detail::elimination {

template <class T>
struct FloatFormat {
  using Bits = std::conditional_t<std::same_as<T, float>, std::int32_t, std::int64_t>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  /// Two to this power and to its negative are both normal numbers.
  static constexpr int widest_exponent = bias - 1;
};

/// `floor(log2(|x|))`, limited to the widest exponent.
template <class T>
Int exponent_of(const Var<T>& x) {
  using Format = FloatFormat<T>;
  const Int biased = bit_cast<typename Format::Bits>(abs(x)) >> Format::fraction_bits;
  return clamp(biased - Format::bias, -Format::widest_exponent, Format::widest_exponent);
}

template <class T>
Var<T> power_of_two(const Int& exponent) {
  using Format = FloatFormat<T>;
  return bit_cast<T>(cast<typename Format::Bits>(exponent + Format::bias) << Format::fraction_bits);
}

/// For each row, the scale that brings its largest coefficient near 1.
template <class T>
Block<T> scales_of_rows(const Block<T>& a) {
  return {a.rows(), 1, [&](int row, int) {
            Var<T> largest = abs(a(row, 0));
            for (int column = 1; column < a.columns(); ++column) {
              const Var<T> size = abs(a(row, column));
              largest = select(largest < size, size, largest);
            }
            return power_of_two<T>(-exponent_of(largest));
          }};
}

/// The scales that bring the diagonal near 1 when both the rows and the columns take them.
template <class T>
Block<T> scales_of_diagonal(const Block<T>& a) {
  return {a.rows(), 1, [&](int k, int) { return power_of_two<T>(-(exponent_of(a(k, k)) >> 1)); }};
}

}  // namespace lacuna::detail::elimination
