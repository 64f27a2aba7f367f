// Equilibration. It gives "small" a meaning, for pivots, asymmetry and errors alike, whatever the units of the matrix.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// The matrix R A C, in which the largest entry of each row and column is near 1. R and C are diagonal and hold powers
/// of two, so they round nothing.
struct ScaledMatrix {
  Csr<double> a;
  std::vector<double> row_scale;
  std::vector<double> column_scale;

  /// The scales of a system with the matrix or with its transpose.
  [[nodiscard]] const std::vector<double>& equation_scale(Side side) const {
    return side == Side::plain ? row_scale : column_scale;
  }
  [[nodiscard]] const std::vector<double>& unknown_scale(Side side) const {
    return side == Side::plain ? column_scale : row_scale;
  }

  /// Calls `visit(column, scaled value)` for each entry of a row.
  template <class Visit>
  void for_each_in_row(int row, const Visit& visit) const {
    for (const std::int64_t slot : a.pattern->slots(row)) {
      const int column = a.pattern->indices()[slot];
      visit(column, a.values[slot] * row_scale[row] * column_scale[column]);
    }
  }

  [[nodiscard]] double diagonal(int row) const { return a.coeff(row, row) * row_scale[row] * column_scale[row]; }

  /// Whether a diagonal entry is too small, beside the rest of its row, to be a likely pivot.
  [[nodiscard]] bool is_weak(int row) const { return !(std::abs(diagonal(row)) >= 0.02); }
  [[nodiscard]] bool has_weak_diagonal() const;
};

/// For a matrix that should be positive definite: brings the diagonal near 1.
ScaledMatrix scale_by_diagonal(const Csr<double>& a);

/// Ruiz (2001). With `symmetric`, only the rows are read and R = C.
ScaledMatrix equilibrate(const Csr<double>& a, bool symmetric);

/// Scales from the matching of largest product, or nothing if there is none. Slower than `equilibrate`, but undoes any
/// scaling that the matrix came with.
std::optional<ScaledMatrix> scale_by_matching(const Csr<double>& a, bool symmetric);

}  // namespace lacuna::detail
