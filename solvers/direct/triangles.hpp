#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "solvers/direct/pivot_row.hpp"
#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// A factorization L D U in plain compressed rows, which is the form that cuSPARSE solves with.
struct Triangles {
  struct Triangle {
    /// Upper triangular, with ones stored on its diagonal.
    Csr<double> matrix;
    /// For each step of the elimination, the row (for L) or the column (for U) of the matrix that it took. A step with
    /// -1 is an auxiliary one: its right-hand side is zero, or its solution is dropped.
    std::vector<int> lines;
  };

  /// The order of the matrix that was factorized.
  [[nodiscard]] std::int64_t unknowns() const {
    return std::ranges::count_if(sides.front().lines, [](int line) { return line >= 0; });
  }

  /// The transpose of L, and then U unless that is the same.
  std::vector<Triangle> sides;
  std::vector<PivotRow> pivots;
};

using EntryVisitor = std::function<void(int row, int column, double value)>;

/// The triangle whose entries above the diagonal are what `list` passes to its argument, in any order.
Triangles::Triangle make_triangle(const std::shared_ptr<ContextState>& context, std::vector<int> lines,
                                  const std::function<void(const EntryVisitor&)>& list);

}  // namespace lacuna::detail
