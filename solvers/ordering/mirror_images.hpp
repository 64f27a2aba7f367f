#pragma once

#include <array>

#include "solvers/ordering/reduce_pieces.hpp"
#include "sparse/storage/pattern.hpp"

namespace lacuna::detail {

/// If a square pattern is symmetric, and `agree(row, column, slot, slot of the mirror image)` holds for each entry
/// below the diagonal, returns how many entries the diagonal has. Otherwise returns -1. It takes one pass and no
/// transpose.
template <class Agree>
std::int64_t count_mirrored_diagonal(ContextState& context, const Pattern& pattern, const Agree& agree) {
  struct Counts {
    std::int64_t below = 0;  ///< -1 if a pair is broken.
    std::int64_t diagonal = 0;
  };
  const auto piece = [&](std::int64_t begin, std::int64_t end) {
    // Rows come in order, so the next image wanted from a column is usually the one after the last.
    constexpr unsigned remembered = 1 << 11;
    const int* indices = pattern.indices();
    const std::int64_t* offsets = pattern.offsets();
    std::array<std::int64_t, remembered> next_image;
    if (begin > 0) next_image.fill(0);  // otherwise each is written before it is read
    Counts counts;
    std::int64_t from_end = 1;
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      std::int64_t slot = offsets[row];
      const std::int64_t row_end = offsets[row + 1];
      for (; slot < row_end && indices[slot] < row; ++slot) {
        const int column = indices[slot];
        std::int64_t image = next_image[column % remembered];
        const auto is_right = [&] {
          return image >= offsets[column] && image < offsets[column + 1] && indices[image] == row;
        };
        if (!is_right()) [[unlikely]] {
          // The images of a dense row are too many to remember, but tend to lie equally far from the ends of their
          // rows.
          image = offsets[column + 1] - from_end;
          if (!is_right()) image = pattern.find(column, row);
          if (image < 0) return Counts{-1};
          from_end = offsets[column + 1] - image;
        }
        if (!agree(row, column, slot, image)) return Counts{-1};
        next_image[column % remembered] = image + 1;
      }
      const int on_diagonal = static_cast<int>(slot < row_end && indices[slot] == row);
      counts.below += slot - offsets[row];
      counts.diagonal += on_diagonal;
      next_image[row % remembered] = slot + on_diagonal;
    }
    return counts;
  };
  const auto join = [](const Counts& a, const Counts& b) {
    return a.below < 0 || b.below < 0 ? Counts{-1} : Counts{a.below + b.below, a.diagonal + b.diagonal};
  };
  const Counts counts = reduce_pieces(context, pattern.rows(), 4 * pattern.grain(), piece, join);
  return counts.below >= 0 && 2 * counts.below + counts.diagonal == pattern.size() ? counts.diagonal : -1;
}

}  // namespace lacuna::detail
