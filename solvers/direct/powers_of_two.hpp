// Exponents, read and written as bits. The C library's functions for them take longer than a small solve's other steps.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace lacuna::detail {

inline constexpr int fraction_bits = 52;
inline constexpr int exponent_bias = 1023;

/// The floor of the base-2 logarithm of a positive, finite number.
inline int binary_exponent(double value) {
  const auto biased = static_cast<int>(std::bit_cast<std::uint64_t>(value) >> fraction_bits);
  return biased > 0 ? biased - exponent_bias : std::ilogb(value);
}

/// For an exponent in [-1022, 1023].
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + exponent_bias) << fraction_bits);
}

}  // namespace lacuna::detail
