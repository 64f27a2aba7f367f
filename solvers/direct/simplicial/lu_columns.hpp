#pragma once

#include <vector>

#include "solvers/direct/dense/trapezoid.hpp"
#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// The factors of a left-looking LU, by column. A row keeps the position that the analysis gave it, whichever step
/// takes it as a pivot. L has a unit diagonal, and U has the pivots.
template <class T>
struct LuColumns {
  /// Places among the rows and values. A column ends where the next begins.
  struct Column {
    int begin = 0;  ///< Entries of the matrix above the diagonal block, which stay as they are.
    int upper = 0;  ///< Entries of U, in the order of their steps.
    int pivot = 0;  ///< The pivot, and then the entries of L.
  };

  std::vector<Column> columns;  ///< With one past the last.
  Buffer<int> rows;
  Buffer<T> values;

  [[nodiscard]] int pivot_row(int k) const { return rows[columns[k].pivot]; }
  [[nodiscard]] Range lower(int k) const { return {columns[k].pivot + 1, columns[k + 1].begin}; }

  /// In place. The unknown of step k ends up at its pivot's row.
  template <class Row>
  void substitute(const Symbolic& symbolic, Row* w) const {
    for (int index = symbolic.block_count() - 1; index >= 0; --index) {
      const Range block = symbolic.block(index);
      for (int k = block.begin; k < block.end - 1; ++k) subtract(lower(k), w[pivot_row(k)], w);
      for (int k = block.end - 1; k >= block.begin; --k) {
        Row& unknown = w[pivot_row(k)];
        unknown = unknown / values[columns[k].pivot];
        subtract({columns[k].begin, columns[k].pivot}, unknown, w);
      }
    }
  }

  /// In place. The right-hand side of step k starts at its pivot's row.
  template <class Row>
  void substitute_transposed(const Symbolic& symbolic, Row* w) const {
    for (int index = 0; index < symbolic.block_count(); ++index) {
      const Range block = symbolic.block(index);
      for (int k = block.begin; k < block.end; ++k) {
        Row& unknown = w[pivot_row(k)];
        unknown = minus_products(unknown, {columns[k].begin, columns[k].pivot}, w) / values[columns[k].pivot];
      }
      for (int k = block.end - 2; k >= block.begin; --k) {
        Row& unknown = w[pivot_row(k)];
        unknown = minus_products(unknown, lower(k), w);
      }
    }
  }

  /// w -= known * the entries at `places`.
  template <class Row>
  void subtract(Range places, Row known, Row* w) const {
    for (std::int64_t p = places.begin; p < places.end; ++p) w[rows[p]] -= values[p] * known;
  }

  template <class Row>
  Row minus_products(Row sum, Range places, const Row* w) const {
    for (std::int64_t p = places.begin; p < places.end; ++p) sum -= values[p] * w[rows[p]];
    return sum;
  }
};

}  // namespace lacuna::detail
