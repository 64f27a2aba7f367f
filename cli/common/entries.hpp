#pragma once

#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna::cli {

/// Calls `visit(row, column, value)` for each stored entry of a matrix of single numbers.
template <class Visit>
void for_each_entry(const SparseMatrix<double>& a, const Visit& visit) {
  const auto offsets = a.row_offsets();
  const auto columns = a.column_indices();
  const auto values = a.values();
  for (int row = 0; row + 1 < std::ssize(offsets); ++row) {
    for (std::int64_t slot = offsets[row]; slot < offsets[row + 1]; ++slot) visit(row, columns[slot], values[slot]);
  }
}

}  // namespace lacuna::cli
