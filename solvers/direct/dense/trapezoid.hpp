#pragma once

#include <cstdint>

namespace lacuna::detail {

/// The leading columns of a lower triangle, each stored from its diagonal down, with nothing in between. Every dense
/// matrix of a factorization has this shape: L, U transposed, and the two halves of a contribution block.
template <class T>
struct Trapezoid {
  T* data = nullptr;
  int rows = 0;

  /// A column, to be indexed by row. Only the rows from `column` on exist.
  T* operator[](std::int64_t column) const { return data + column * rows - column * (column + 1) / 2; }

  /// Where a column's storage begins.
  [[nodiscard]] T* diagonal(int column) const { return (*this)[column] + column; }

  /// What is left without the first `count` rows and columns.
  [[nodiscard]] Trapezoid from(int count) const { return {diagonal(count), rows - count}; }
};

/// The numbers from `begin` up to but not including `end`.
struct Range {
  int begin = 0;
  int end = 0;

  [[nodiscard]] int size() const { return end - begin; }
};

}  // namespace lacuna::detail
