#pragma once

#include <vector>

#include "solvers/direct/pivot_row.hpp"
#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// A factorization L D U in plain compressed rows, which is the form that cuSPARSE solves with.
struct Triangles {
  struct Triangle {
    /// Upper triangular, with ones stored on its diagonal.
    Csr<double> matrix;
    /// For each step of the elimination, the row (for L) or the column (for U) of the matrix that it took.
    std::vector<int> lines;
  };

  /// The transpose of L, and then U unless that is the same.
  std::vector<Triangle> sides;
  std::vector<PivotRow> pivots;
};

}  // namespace lacuna::detail
