// Elimination within a few columns.
#pragma once

#include <algorithm>

#include "solvers/direct/dense/kernels.hpp"

namespace lacuna::detail {

template <class S>
struct LeafKernel {
  using T = typename S::Number;
  using Vector = typename S::Vector;
  static constexpr int lanes = S::lanes;

  static void subtract_multiple(T* __restrict target, const T* __restrict source, T factor, int count) {
    for (int i = 0; i < count; ++i) target[i] -= source[i] * factor;
  }

  static void eliminate_triangle(Trapezoid<T> lower, Trapezoid<T> upper, int width, T* inverses) {
    // Squares of whole vectors, so that no loop has a ragged end. What lands above the diagonal is never used.
    Square below;
    Square above;
    const bool symmetric = lower.data == upper.data;
    const int vectors = (width + lanes - 1) / lanes;
    for (int j = 0; j < width; ++j) {
      eliminate_column(lower, below, symmetric ? below : above, inverses, j, width, vectors);
      if (!symmetric) eliminate_column(upper, above, below, inverses, j, width, vectors);
      inverses[j] = 1 / lower[j][j];
    }
  }

  static T solve_rows(Trapezoid<T> side, Trapezoid<T> other, int width, const T* inverses, Range rows) {
    Vector most{};
    int row = rows.begin;
    for (; rows.end - row > 6 * lanes; row += 8 * lanes)
      solve_strips<8>(side, other, width, inverses, {row, rows.end}, most);
    const Range rest{row, rows.end};
    if (rest.size() > 4 * lanes) {
      solve_strips<6>(side, other, width, inverses, rest, most);
    } else if (rest.size() > 2 * lanes) {
      solve_strips<4>(side, other, width, inverses, rest, most);
    } else if (rest.size() > 0) {
      solve_strips<2>(side, other, width, inverses, rest, most);
    }
    T result = 0;
    for (int lane = 0; lane < lanes; ++lane) result = std::max<T>(result, most[lane]);
    return result;
  }

 private:
  using Square = T[leaf_width][leaf_width];

  static void eliminate_column(Trapezoid<T> side, Square& own, const Square& other, const T* inverses, int j, int width,
                               int vectors) {
    T factors[leaf_width];
    for (int k = 0; k < j; ++k) factors[k] = other[k][j] * inverses[k];
    for (int top = j - j % lanes; top < vectors * lanes; top += lanes) {
      Vector sum;
      S::load(sum, side[j] + top, width - top);
      for (int k = 0; k < j; ++k) {
        Vector column;
        S::load(column, &own[k][top]);
        sum -= column * factors[k];
      }
      S::store(&own[j][top], sum);
    }
    for (int i = j; i < width; ++i) side[j][i] = own[j][i];
  }

  template <int Strips>
  static void solve_strips(Trapezoid<T> side, Trapezoid<T> other, int width, const T* inverses, Range rows,
                           Vector& most) {
    Vector solved[leaf_width][Strips];
    for (int j = 0; j < width; ++j) {
      T* column = side[j] + rows.begin;
      Vector sums[Strips];
#pragma GCC unroll 8
      for (int s = 0; s < Strips; ++s)
        S::load(sums[s], column + s * lanes, s < Strips - 2 ? lanes : rows.size() - s * lanes);
      const T* factor = other.data + j;
      for (int k = 0; k < j; ++k, factor += other.rows - k) {
#pragma GCC unroll 8
        for (int s = 0; s < Strips; ++s) sums[s] -= solved[k][s] * *factor;
      }
#pragma GCC unroll 8
      for (int s = 0; s < Strips; ++s) {
        const Vector value = solved[j][s] = sums[s] * inverses[j];
        const Vector magnitude = value > -value ? value : -value;
        most = most > magnitude ? most : magnitude;
        S::store(column + s * lanes, value, s < Strips - 2 ? lanes : rows.size() - s * lanes);
      }
    }
  }
};

}  // namespace lacuna::detail
