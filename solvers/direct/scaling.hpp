// Equilibration. It gives "small" a meaning, for pivots, asymmetry and errors alike, whatever the units of the matrix.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <lacuna/solvers/direct_options.hpp>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// Two diagonal matrices R and C. They hold powers of two, so they round nothing.
struct Scales {
  /// With no `column_scales`, C is R.
  explicit Scales(std::vector<double> row_scales, std::vector<double> column_scales = {});

  std::vector<double> rows;
  std::vector<double> columns;
  std::array<double, 2> largest_unknown_scales{};  ///< For each Side.
  double log_determinant = 0;                      ///< Of R C.

  bool operator==(const Scales&) const = default;
};

/// A diagonal entry of a scaled matrix that is smaller than this is not a likely pivot.
inline constexpr double weak_diagonal = 0.02;

/// The magnitudes in a dense row of a scaled matrix add up to no more than twice this.
inline constexpr double sum_of_a_dense_row = 8;

/// The matrix R A C, in which the largest entry of each row and column is near 1, except in a dense row.
struct ScaledMatrix {
  ScaledMatrix(Csr<double> matrix, std::shared_ptr<const Scales> shared_scales)
      : a(std::move(matrix)),
        scales(std::move(shared_scales)),
        row_scale(scales->rows),
        column_scale(scales->columns.empty() ? scales->rows : scales->columns) {}

  Csr<double> a;
  std::shared_ptr<const Scales> scales;
  std::span<const double> row_scale;
  std::span<const double> column_scale;

  /// The scales of a system with the matrix or with its transpose.
  [[nodiscard]] std::span<const double> equation_scale(Side side) const {
    return side == Side::plain ? row_scale : column_scale;
  }
  [[nodiscard]] std::span<const double> unknown_scale(Side side) const {
    return side == Side::plain ? column_scale : row_scale;
  }

  /// Calls `visit(column, scaled value)` for each entry of a row.
  template <class Visit>
  void for_each_in_row(int row, const Visit& visit) const {
    const int* columns = a.pattern->indices();
    const double* values = a.values.get();
    const double scale = row_scale[row];
    for (const std::int64_t slot : a.pattern->slots(row)) {
      visit(columns[slot], values[slot] * scale * column_scale[columns[slot]]);
    }
  }

  [[nodiscard]] double diagonal(int row) const { return a.coeff(row, row) * row_scale[row] * column_scale[row]; }
  [[nodiscard]] bool is_weak(int row) const { return !(std::abs(diagonal(row)) >= weak_diagonal); }
  [[nodiscard]] bool has_weak_diagonal() const;
};

/// For a matrix that should be positive definite: brings the diagonal near 1.
ScaledMatrix scale_by_diagonal(const Csr<double>& a);

/// Ruiz (2001). With `symmetric`, only the rows are read and R = C.
ScaledMatrix equilibrate(const Csr<double>& a, bool symmetric);

/// A scaled matrix, and the row to put at each place on its diagonal. No rows means that they stay where they are.
struct MatchedMatrix {
  ScaledMatrix matrix;
  std::vector<int> rows{};
};

/// Scales from the matching of largest product, or nothing if there is none. Slower than `equilibrate`, but undoes any
/// scaling that the matrix came with.
std::optional<MatchedMatrix> scale_by_matching(const Csr<double>& a, bool symmetric);

/// The scaling that suits a method best. Only LU moves rows.
MatchedMatrix scale_for(Factorization method, const Csr<double>& a);

}  // namespace lacuna::detail
