#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lacuna/solvers/status.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna {

/// A setting that is out of range is a UsageError.
struct EigenpairOptions {
  /// How many pairs to find, at most the size of the matrices. An eigenvalue counts as often as it is repeated.
  int count = 1;
  /// Finds the eigenvalues nearest to this, and not the lowest.
  std::optional<double> nearest_to{};
  /// The largest backward error of a pair: |K x - lambda M x| / ((|K| + |lambda| |M|) |x|), with the rows and the
  /// columns scaled alike, so that their units do not matter.
  double tolerance = 1e-10;
  /// The most steps of the block Lanczos method, each of which solves for a few vectors.
  int max_iterations = 2000;
};

struct EigenpairReport {
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};
  int iterations = 0;
  /// The largest among the pairs, before any rounding to `float`.
  double backward_error = 0;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

/// After a failure this holds the pairs that did converge, which need not be the ones that were asked for.
template <detail::Real T>
struct [[nodiscard]] Eigenpairs : EigenpairReport {
  /// In rising order.
  Eigen::VectorX<T> values{};
  /// A column for each value, with X^T M X = I. The entry of largest magnitude in each is positive.
  Eigen::MatrixX<T> vectors{};
};

namespace detail {

struct FoundEigenpairs {
  EigenpairReport report;
  std::vector<double> values{};
  std::vector<double> vectors{};
};

/// A null `m` stands for the identity.
template <class T>
LACUNA_EXPORT FoundEigenpairs find_eigenpairs(const SparseMatrix<T>& k, const SparseMatrix<T>* m,
                                              const EigenpairOptions& options);

template <class T>
Eigenpairs<T> typed_eigenpairs(const SparseMatrix<T>& k, const SparseMatrix<T>* m, const EigenpairOptions& options) {
  const FoundEigenpairs found = find_eigenpairs(k, m, options);
  const auto count = std::ssize(found.values);
  return {found.report, Eigen::Map<const Eigen::VectorXd>(found.values.data(), count).template cast<T>(),
          Eigen::Map<const Eigen::MatrixXd>(found.vectors.data(), k.rows(), count).template cast<T>()};
}

}  // namespace detail

/// The lowest or the nearest solutions of K x = lambda M x. Both matrices are symmetric, and M is positive definite or
/// semidefinite. K may be singular, as for a free body, or indefinite.
///
/// Success means that every pair meets the tolerance, and that the inertia of K - sigma M shows that none was missed.
/// All the work is in `double` and on the CPU. There are no gradients.
template <detail::Real T>
Eigenpairs<T> eigenpairs(const SparseMatrix<T>& k, const SparseMatrix<T>& m, const EigenpairOptions& options = {}) {
  return detail::typed_eigenpairs(k, &m, options);
}

/// The same for K x = lambda x.
template <detail::Real T>
Eigenpairs<T> eigenpairs(const SparseMatrix<T>& k, const EigenpairOptions& options = {}) {
  return detail::typed_eigenpairs<T>(k, nullptr, options);
}

}  // namespace lacuna
