// Equilibration. It gives "small" a meaning, for pivots, asymmetry and errors alike, whatever the units of the matrix.
#pragma once

#include <vector>

#include "sparse/csr.hpp"

namespace lacuna::detail {

/// The matrix R A C, in which the largest entry of each row and column is near 1. R and C are diagonal and hold powers
/// of two, so they round nothing.
struct ScaledMatrix {
  Csr<double> a;
  std::vector<double> row_scale;
  std::vector<double> column_scale;

  /// Calls `visit(column, scaled value)` for each entry of a row.
  template <class Visit>
  void for_each_in_row(int row, const Visit& visit) const {
    for (const std::int64_t slot : a.pattern->slots(row)) {
      const int column = a.pattern->indices()[slot];
      visit(column, a.values[slot] * row_scale[row] * column_scale[column]);
    }
  }
};

/// For a matrix that should be positive definite: brings the diagonal near 1.
ScaledMatrix scale_by_diagonal(const Csr<double>& a);

/// Ruiz (2001). With `symmetric`, only the rows are read and R = C.
ScaledMatrix equilibrate(const Csr<double>& a, bool symmetric);

}  // namespace lacuna::detail
