// Matrices to test with, and dense references that share no code with the library.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include <lacuna/linalg.hpp>

namespace lacuna::testing {

using Triplets = std::vector<Eigen::Triplet<double>>;
using Sparse = SparseMatrix<double>;
using Dense = Eigen::MatrixXd;
using Random = std::mt19937;

/// The standard distributions differ between libraries, so these two do without them.
inline int below(Random& random, int end) { return static_cast<int>(random() % end); }
inline double uniform(Random& random) { return static_cast<double>(random()) / 0x1p31 - 1; }

inline Eigen::VectorXd column(std::initializer_list<double> values) {
  Eigen::VectorXd result(values.size());
  std::ranges::copy(values, result.data());
  return result;
}

/// Small whole numbers, so that sums and products are exact in any order.
inline Dense random_dense(Random& random, int rows, int columns) {
  Dense result(rows, columns);
  std::generate_n(result.data(), result.size(), [&] { return below(random, 9) - 4; });
  return result;
}

/// Likewise, in no order and with duplicates.
inline Triplets random_triplets(Random& random, int rows, int columns, int count) {
  Triplets triplets;
  for (int k = 0; k < count; ++k) {
    const int row = below(random, rows);
    const int column = below(random, columns);
    triplets.emplace_back(row, column, below(random, 9) - 4);
  }
  return triplets;
}

/// The Laplacian of a box of cells with `diagonal` on its diagonal. `wind` makes it unsymmetric.
inline Triplets laplacian(int nx, int ny, int nz, double diagonal = 6, double wind = 0) {
  Triplets triplets;
  for (int cell = 0; cell < nx * ny * nz; ++cell) {
    triplets.emplace_back(cell, cell, diagonal + wind);
    for (const auto& [step, extent] : {std::array{1, nz}, {nz, ny}, {ny * nz, nx}}) {
      if (cell / step % extent == 0) continue;
      triplets.emplace_back(cell, cell - step, -1 - wind);
      triplets.emplace_back(cell - step, cell, -1);
    }
  }
  return triplets;
}

/// Stores the entries that are not zero.
template <class T = double>
SparseMatrix<T> sparse(Context& context, const Dense& dense) {
  std::vector<Eigen::Triplet<T>> triplets;
  for (int i = 0; i < dense.rows(); ++i) {
    for (int j = 0; j < dense.cols(); ++j) {
      if (dense(i, j) != 0) triplets.emplace_back(i, j, static_cast<T>(dense(i, j)));
    }
  }
  return SparseMatrix<T>::from_triplets(context, dense.rows(), dense.cols(), triplets);
}

/// The smallest square matrix that holds the triplets.
template <class T = double>
SparseMatrix<T> square(Context& context, const Triplets& triplets) {
  int size = 0;
  std::vector<Eigen::Triplet<T>> narrowed;
  for (const auto& entry : triplets) {
    size = std::max({size, entry.row() + 1, entry.col() + 1});
    narrowed.emplace_back(entry.row(), entry.col(), static_cast<T>(entry.value()));
  }
  return SparseMatrix<T>::from_triplets(context, size, size, narrowed);
}

inline Dense dense(int rows, int columns, const Triplets& triplets) {
  Dense result = Dense::Zero(rows, columns);
  for (const auto& entry : triplets) result(entry.row(), entry.col()) += entry.value();
  return result;
}

/// Calls `visit(row, column, value)` for each stored number, reading the storage as the header describes it.
template <class T, class Visit>
void for_each_stored(const SparseMatrix<T>& a, const Visit& visit) {
  const int n = a.block_size();
  const std::int64_t* offsets = a.row_offsets().data();
  const int* indices = a.column_indices().data();
  const T* value = a.values().data();
  for (int row = 0, rows = a.rows() / n; row < rows; ++row) {
    for (std::int64_t slot = offsets[row]; slot < offsets[row + 1]; ++slot) {
      if (slot > offsets[row] && indices[slot - 1] >= indices[slot]) ADD_FAILURE() << "row " << row << " is unsorted";
      for (int k = 0; k < n * n; ++k) visit(row * n + k % n, indices[slot] * n + k / n, *value++);
    }
  }
}

template <class T>
Dense dense(const SparseMatrix<T>& a) {
  Dense result = Dense::Zero(a.rows(), a.columns());
  for_each_stored(a, [&](int row, int column, T value) { result(row, column) = value; });
  return result;
}

/// Compares shapes too, which Eigen's operator does not.
inline ::testing::AssertionResult same(const Dense& actual, const Dense& expected, double tolerance = 0) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return ::testing::AssertionFailure() << "the shape is " << actual.rows() << " x " << actual.cols();
  }
  for (Eigen::Index k = 0; k < actual.size(); ++k) {
    if (actual.data()[k] == expected.data()[k] || std::abs(actual.data()[k] - expected.data()[k]) <= tolerance)
      continue;
    return ::testing::AssertionFailure() << "entry (" << k % actual.rows() << ", " << k / actual.rows() << ") is "
                                         << actual.data()[k] << ", not " << expected.data()[k];
  }
  return ::testing::AssertionSuccess();
}

template <class T>
bool same_bits(const SparseMatrix<T>& a, const SparseMatrix<T>& b) {
  return std::ranges::equal(a.row_offsets(), b.row_offsets()) &&
         std::ranges::equal(a.column_indices(), b.column_indices()) &&
         std::ranges::equal(std::as_bytes(a.values()), std::as_bytes(b.values()));
}

/// The normwise backward error of x as a solution of A x = b, in the infinity norm.
template <class T>
double backward_error(const SparseMatrix<T>& a, const Eigen::VectorXd& x, const Eigen::VectorXd& b) {
  std::vector<long double> residual(b.data(), b.data() + b.size());
  std::vector<double> row_sums(b.size());
  for_each_stored(a, [&, unknowns = x.data()](int row, int column, T value) {
    residual[row] -= static_cast<long double>(value) * unknowns[column];
    row_sums[row] += std::abs(value);
  });
  const auto largest = [](const auto& values) {
    double most = 0;
    for (const double value : values) most = std::isnan(value) ? INFINITY : std::max(most, std::abs(value));
    return most;
  };
  return largest(residual) / (largest(row_sums) * largest(x) + largest(b));
}

}  // namespace lacuna::testing
