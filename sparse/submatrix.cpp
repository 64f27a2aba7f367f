// A submatrix is R A C, where R and C are parts of the identity. So it runs on either device, and has derivatives.
#include <numeric>

#include "sparse/matrix_state.hpp"

namespace lacuna {

using namespace detail;

namespace {

/// The matrix whose row k is row `chosen[k]` of the identity of size `extent`.
template <class T>
SparseMatrix<T> rows_of_identity(const MatrixState<T>& a, std::span<const int> chosen, int extent,
                                 std::string_view role) {
  for (const int index : chosen) {
    if (index < 0 || index >= extent) fail("{} {} of a submatrix is outside {}", role, index, a.describe());
  }
  const auto list = [&](int row, const auto& emit) { emit(chosen[row]); };
  auto ones = Csr<T>::allocate(a.context(), make_pattern(*a.context(), to_int(std::ssize(chosen)), extent, list), 1);
  std::fill_n(ones.values.get(), ones.size(), T{1});
  return make_matrix<T>(std::move(ones));
}

std::vector<int> consecutive_indices(int first, int count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

}  // namespace

template <Real T>
SparseMatrix<T> SparseMatrix<T>::submatrix(std::span<const int> row_indices,
                                           std::span<const int> column_indices) const {
  const MatrixState<T>& a = state_of(*this);
  const SparseMatrix left = rows_of_identity(a, row_indices, a.rows(), "row");
  const SparseMatrix right = rows_of_identity(a, column_indices, a.columns(), "column").transpose();
  return left * *this * right;
}

template <Real T>
SparseMatrix<T> SparseMatrix<T>::block(int top, int left, int height, int width) const {
  if (std::min({top, left, height, width}) < 0 || height > rows() - top || width > columns() - left)
    fail("a block of {} x {} at ({}, {}) is outside {}", height, width, top, left, shape_of(*this).describe());
  return submatrix(consecutive_indices(top, height), consecutive_indices(left, width));
}

template SparseMatrix<float> SparseMatrix<float>::submatrix(std::span<const int>, std::span<const int>) const;
template SparseMatrix<double> SparseMatrix<double>::submatrix(std::span<const int>, std::span<const int>) const;
template SparseMatrix<float> SparseMatrix<float>::block(int, int, int, int) const;
template SparseMatrix<double> SparseMatrix<double>::block(int, int, int, int) const;

}  // namespace lacuna
