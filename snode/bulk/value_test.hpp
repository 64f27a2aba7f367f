// What a bulk operation may ask of the values in a cell. The host and the GPU share this.
#pragma once

#include <cstdint>

namespace lacuna::detail {

/// A cell passes if any number of its element does.
enum class ValueTest : std::uint8_t { negative, not_background, not_interior };

/// The three numbers are given as their bits.
constexpr bool passes(ValueTest test, int bytes, std::uint64_t value, std::uint64_t background,
                      std::uint64_t interior) {
  if (test == ValueTest::negative) return (value >> (8 * bytes - 1) & 1) != 0;
  return value != (test == ValueTest::not_background ? background : interior);
}

}  // namespace lacuna::detail
