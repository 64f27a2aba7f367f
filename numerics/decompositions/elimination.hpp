// Gaussian elimination of a small matrix, as straight code with no branch, so that each lane has a matrix of its own.
#pragma once

#include <cmath>

#include "numerics/decompositions/equilibration.hpp"
#include "numerics/decompositions/substitution.hpp"

namespace lacuna::detail::elimination {

/// Whether L U stays regular under the roundings that made it, which are a few epsilons of |L| |U|.
///
/// Small pivots do not tell: rounding can leave a singular matrix with none. But if the matrix is nearly singular, two
/// steps of inverse iteration give its left and right null vectors y and x, with L U x = y. To first order, a change E
/// then makes it singular when y' E x cancels y' y.
template <class T>
Bool is_regular(const Block<T>& triangles) {
  constexpr T roundings = 4 * std::numeric_limits<T>::epsilon();
  const Block<T> a = triangles.constant();
  const int size = a.rows();
  // These numbers have no pattern, so that no likely null vector is orthogonal to them.
  const Block<T> start(size, 1, [](int k, int) { return static_cast<T>(std::sin(1.0 + k * k)); });
  const Block<T> y = substitute(a, Side::transposed, start);
  const Block<T> x = substitute(a, Side::plain, y);

  const auto magnitudes = [](const Block<T>& block) { return block.map([](const Var<T>& each) { return abs(each); }); };
  const Block<T> abs_a = magnitudes(a);
  const Block<T> abs_x = magnitudes(x);
  const Block<T> abs_y = magnitudes(y);
  Var<T> reach;
  for (int k = 0; k < size; ++k) {
    Var<T> left = abs(y(k));
    Var<T> right = abs_a(k, k) * abs_x(k);
    for (int later = k + 1; later < size; ++later) {
      left = fma(abs_y(later), abs_a(later, k), left);
      right = fma(abs_a(k, later), abs_x(later), right);
    }
    reach = fma(left, right, reach);
  }
  return roundings * reach < (y.transposed() * y)(0);
}

/// The first of the rows from `k` on whose coefficient in column `k` is largest.
template <class T>
Var<T> pivot_row(const Block<T>& a, int k) {
  Var<T> largest = abs(stop_gradient(a(k, k)));
  Var<T> best = static_cast<T>(k);
  for (int row = k + 1; row < a.rows(); ++row) {
    const Var<T> size = abs(stop_gradient(a(row, k)));
    const Bool is_larger = largest < size;
    largest = select(is_larger, size, largest);
    best = select(is_larger, static_cast<T>(row), best);
  }
  return best;
}

/// Clears column `k` below the diagonal, and leaves the multipliers there. Of a symmetric matrix it updates only the
/// lower triangle. A column of zeros is left as it is, so that the determinant is zero and not NaN.
template <class T>
void eliminate_column(Block<T>& a, int k, bool is_symmetric) {
  const int size = a.rows();
  const Var<T> pivot = select(stop_gradient(a(k, k)) == T{0}, T{1}, a(k, k));
  for (int row = k + 1; row < size; ++row) {
    if (is_symmetric) a.set(k, row, a(row, k));
    a.set(row, k, a(row, k) / pivot);
  }
  for (int column = k + 1; column < size; ++column) {
    const Var<T> negated = -a(k, column);
    for (int row = is_symmetric ? column : k + 1; row < size; ++row)
      a.set(row, column, fma(a(row, k), negated, a(row, column)));
  }
}

template <class T>
Block<T> validity_of(const Bool& is_ok) {
  return Block<T>(select(is_ok, T{1}, std::numeric_limits<T>::quiet_NaN()));
}

template <class T>
Factor<T> factorize_lu(const Block<T>& matrix) {
  Factor<T> factor{.matrix = matrix, .row_scales = scales_of_rows(matrix)};
  const Block<T> columns = matrix.with_rows_times(factor.row_scales).transposed();
  factor.column_scales = scales_of_rows(columns);
  Block<T> a = columns.with_rows_times(factor.column_scales).transposed();
  factor.pivot_rows = Block<T>(a.rows() - 1, 1, [](int, int) { return Var<T>(); });
  for (int k = 0; k + 1 < a.rows(); ++k) {
    factor.pivot_rows.set(k, 0, pivot_row(a, k));
    a.exchange_rows(k, factor.pivot_rows(k));
    eliminate_column(a, k, /*is_symmetric=*/false);
  }
  factor.triangles = a;
  factor.validity = validity_of<T>(is_regular(a));
  return factor;
}

/// Whether the two triangles differ by far less than the diagonal, as they do if only rounding parts them.
template <class T>
Bool is_nearly_symmetric(const Block<T>& matrix, const Block<T>& scales) {
  constexpr T tolerance = 0x1p-10;
  Bool holds = true;
  for (int column = 0; column < matrix.columns(); ++column) {
    const Var<T> allowed = tolerance / scales(column);
    for (int row = 0; row < column; ++row)
      holds &= abs(stop_gradient(matrix(row, column) - matrix(column, row))) * scales(row) <= allowed;
  }
  return holds;
}

template <class T>
Factor<T> factorize_llt(const Block<T>& matrix) {
  const int size = matrix.rows();
  const Block<T> scales = scales_of_diagonal(matrix);
  Factor<T> factor{.matrix = matrix, .row_scales = scales, .column_scales = scales};
  Block<T> a = matrix;
  for (int column = 0; column < size; ++column) {
    for (int row = column; row < size; ++row) {
      const Var<T> mean = fma(matrix(column, row) - matrix(row, column), T{0.5}, matrix(row, column));
      factor.matrix.set(row, column, mean);
      factor.matrix.set(column, row, mean);
      a.set(row, column, mean * scales(row) * scales(column));
    }
  }
  Bool is_ok = is_nearly_symmetric(matrix, scales);
  for (int k = 0; k < size; ++k) {
    is_ok &= stop_gradient(a(k, k)) > T{0};
    eliminate_column(a, k, /*is_symmetric=*/true);
  }
  factor.triangles = a;
  factor.validity = validity_of<T>(is_ok && is_regular(a));
  return factor;
}

}  // namespace lacuna::detail::elimination
