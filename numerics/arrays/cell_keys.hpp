// A position's place in the order is a number in a mixed radix. Its digits are its block along each axis, counted from
// the lowest that is used, and then its cell in that block. Digits are packed into as few keys as they need, which is
// one unless positions are very far apart, and the keys are sorted by from the least significant.
//
// The host and the GPU share this arithmetic.
#pragma once

#include <array>
#include <bit>
#include <climits>
#include <cstdint>
#include <utility>

namespace lacuna::detail {

inline constexpr int most_cell_axes = 4;

/// `std::floor` is a call on x86-64's baseline.
constexpr std::int64_t round_down(double x) {
  const auto whole = static_cast<std::int64_t>(x);
  return whole - (x < static_cast<double>(whole));
}

/// One axis of the grid, and the range of the positions along it, in cells.
struct CellAxis {
  CellAxis() = default;
  CellAxis(double start, double size, int cells)
      : origin(start),
        cell_size(size),
        block(cells),
        block_bits(std::has_single_bit<unsigned>(cells) ? std::countr_zero<unsigned>(cells) : -1) {}

  [[nodiscard]] constexpr double in_cells(double x) const { return (x - origin) / cell_size; }
  [[nodiscard]] constexpr bool has_cell_for(double x) const {
    return in_cells(x) >= INT_MIN && in_cells(x) < INT_MAX + 1.0;
  }
  [[nodiscard]] constexpr std::int64_t cell_of(double x) const { return round_down(in_cells(x)); }

  void cover(std::int64_t lowest_cell, std::int64_t highest_cell) {
    first_cell = round_down(static_cast<double>(lowest_cell) / static_cast<double>(block)) * block;
    blocks = (highest_cell - first_cell) / block + 1;
  }

  /// The block, and the cell within it.
  [[nodiscard]] constexpr std::pair<std::int64_t, std::int64_t> digits(double x) const {
    const std::int64_t cell = cell_of(x) - first_cell;
    const std::int64_t which = block_bits >= 0 ? cell >> block_bits : cell / block;
    return {which, cell - which * block};
  }

  double origin = 0;
  double cell_size = 1;
  std::int64_t block = 1;
  int block_bits = 0;           ///< -1 unless `block` is a power of two
  std::int64_t first_cell = 0;  ///< of the lowest block that is used
  std::int64_t blocks = 1;
};

/// Some neighboring digits. The others have a weight of 0.
struct CellKey {
  [[nodiscard]] int bits() const { return std::bit_width<std::uint64_t>(values - 1); }

  std::array<std::int64_t, most_cell_axes> block_weights{};
  std::array<std::int64_t, most_cell_axes> cell_weights{};
  std::int64_t values = 1;
};

}  // namespace lacuna::detail
