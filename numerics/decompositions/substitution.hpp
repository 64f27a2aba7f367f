// The factor of a small matrix, and how to solve with it.
#pragma once

#include "numerics/decompositions/block.hpp"

namespace lacuna::detail::elimination {

/// P R A C = L U, where P exchanges rows and R and C are diagonal. For a positive definite matrix, P is the identity,
/// R is C, and U is its own diagonal times the transpose of L.
template <class T>
struct Factor {
  Block<T> matrix;
  Block<T> triangles{};  ///< U, and below it L without its diagonal of ones
  Block<T> row_scales{};
  Block<T> column_scales{};
  Block<T> pivot_rows{};  ///< the row that each step exchanged with its own; empty without pivoting
  Block<T> validity{};    ///< one number: 1, or NaN for a matrix that failed

  [[nodiscard]] int size() const { return matrix.rows(); }
};

enum class Side { plain, transposed };

constexpr Side opposite(Side side) { return side == Side::plain ? Side::transposed : Side::plain; }

/// Solves with L U, or with its transpose.
template <class T>
Block<T> substitute(const Block<T>& triangles, Side side, Block<T> x) {
  const Block<T> a = side == Side::plain ? triangles : triangles.transposed();
  const int size = a.rows();
  for (int column = 0; column < x.columns(); ++column) {
    const auto eliminate = [&](int k, int begin, int end, bool has_pivot) {
      if (has_pivot) x.set(k, column, x(k, column) / a(k, k));
      const Var<T> negated = -x(k, column);
      for (int row = begin; row < end; ++row) x.set(row, column, fma(a(row, k), negated, x(row, column)));
    };
    for (int k = 0; k < size; ++k) eliminate(k, k + 1, size, side == Side::transposed);
    for (int k = size - 1; k >= 0; --k) eliminate(k, 0, k, side == Side::plain);
  }
  return x;
}

/// Multiplies by P, or by its transpose.
template <class T>
Block<T> permuted(const Factor<T>& factor, Side side, Block<T> x) {
  const int steps = factor.pivot_rows.rows();
  for (int step = 0; step < steps; ++step) {
    const int k = side == Side::plain ? step : steps - 1 - step;
    x.exchange_rows(k, factor.pivot_rows(k));
  }
  return x;
}

/// Solves with the matrix, or with its transpose.
template <class T>
Block<T> solution(const Factor<T>& factor, Side side, const Block<T>& b) {
  const Block<T> column_scales = factor.column_scales * factor.validity(0);
  if (side == Side::plain) {
    const Block<T> scaled = permuted(factor, side, b.with_rows_times(factor.row_scales));
    return substitute(factor.triangles, side, scaled).with_rows_times(column_scales);
  }
  const Block<T> x = substitute(factor.triangles, side, b.with_rows_times(column_scales));
  return permuted(factor, side, x).with_rows_times(factor.row_scales);
}

}  // namespace lacuna::detail::elimination
