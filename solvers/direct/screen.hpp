// What a matrix is checked for before any back end sees it. Each check returns its report only if it fails.
#pragma once

#include <optional>

#include <lacuna/solvers/direct_solver.hpp>

#include "solvers/direct/scaling.hpp"

namespace lacuna::detail {

/// The largest sums of magnitudes along the rows of a matrix.
struct RowSums {
  double plain = 0;
  double scaled = 0;
};

/// The row sums of the matrix or of its transpose. They are not finite if any entry is not.
RowSums largest_row_sums(const ScaledMatrix& matrix, Side side);

std::optional<FactorReport> check_finite(const Csr<double>& a);

/// Allows differences that rounding with `epsilon` can explain. An entry that is not stored counts as zero. The
/// message suggests `alternative`.
std::optional<FactorReport> check_symmetric(const ScaledMatrix& matrix, double epsilon, std::string_view alternative);

}  // namespace lacuna::detail
