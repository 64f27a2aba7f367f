// What a matrix is checked for before any back end sees it. Each check returns its report only if it fails.
#pragma once

#include <optional>

#include <lacuna/solvers/direct_solver.hpp>

#include "solvers/direct/scaling.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {

/// The largest sums of magnitudes along the rows of a matrix.
struct RowSums {
  double plain = 0;
  double scaled = 0;
};

inline RowSums larger_sums(const RowSums& a, const RowSums& b) {
  return {larger(a.plain, b.plain), larger(a.scaled, b.scaled)};
}

struct RowNorms {
  RowSums sums;
  double most = 0;  ///< The largest scaled magnitude.
};

inline RowNorms norms_of_row(const ScaledMatrix& matrix, int row) {
  const int* columns = matrix.a.pattern->indices();
  const double* values = matrix.a.values.get();
  const double scale = matrix.row_scale[row];
  RowNorms norms;
  for (const std::int64_t slot : matrix.a.pattern->slots(row)) {
    const double scaled = std::abs(values[slot]) * scale * matrix.column_scale[columns[slot]];
    norms.sums.plain += std::abs(values[slot]);
    norms.sums.scaled += scaled;
    norms.most = std::max(norms.most, scaled);
  }
  return norms;
}

/// The row sums of the matrix or of its transpose. They are not finite if any entry is not.
RowSums largest_row_sums(const ScaledMatrix& matrix, Side side);

std::optional<FactorReport> check_finite(const Csr<double>& a);

/// Allows differences that rounding with `epsilon` can explain. An entry that is not stored counts as zero. The
/// message suggests `alternative`.
std::optional<FactorReport> check_symmetric(const ScaledMatrix& matrix, double epsilon, std::string_view alternative);

}  // namespace lacuna::detail
