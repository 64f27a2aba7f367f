// What can be asked of a factorization besides a solve. These work on the host, on any device, and have no gradients.
// Those that take a DirectSolver throw as its `solve` does if there is no factor.
#pragma once

#include <optional>
#include <span>

#include <lacuna/solvers/direct_solver.hpp>

namespace lacuna {

namespace detail {

template <class T>
LACUNA_EXPORT double estimate_condition(const DirectSolver<T>& solver);
template <class T>
LACUNA_EXPORT SparseMatrix<T> find_null_space(const DirectSolver<T>& solver, Side side);
template <class T>
LACUNA_EXPORT void condense(const SparseMatrix<T>& a, std::span<const int> kept, Columns<T> complement);

}  // namespace detail

/// An estimate of |A| |A^-1| in the 1-norm, for a few substitutions. It is a lower bound, and seldom too low by more
/// than a factor of 3. A singular matrix gives infinity.
template <detail::Real T>
[[nodiscard]] double condition_estimate(const DirectSolver<T>& solver) {
  return detail::estimate_condition(solver);
}

/// Orthonormal columns that span the solutions of A x = 0; there are FactorReport::nullity of them. Each lies within
/// one connected part of the matrix.
template <detail::Real T>
[[nodiscard]] SparseMatrix<T> null_space(const DirectSolver<T>& solver) {
  return detail::find_null_space(solver, detail::Side::plain);
}

/// The same for A^T x = 0. A right-hand side has a solution only if it is orthogonal to these.
template <detail::Real T>
[[nodiscard]] SparseMatrix<T> left_null_space(const DirectSolver<T>& solver) {
  return detail::find_null_space(solver, detail::Side::transposed);
}

/// A_kk - A_kr A_rr^-1 A_rk, where k is `kept`, in the order given, and r is the rest of the unknowns. Throws
/// UsageError for an unknown that is out of range or repeated, and NumericalError if A_rr is singular or `a` is not
/// finite.
template <detail::Real T>
[[nodiscard]] Eigen::MatrixX<T> schur_complement(const SparseMatrix<T>& a, std::span<const int> kept) {
  Eigen::MatrixX<T> complement(kept.size(), kept.size());
  detail::condense(a, kept, detail::Columns<T>{complement.data(), complement.rows(), complement.cols()});
  return complement;
}

}  // namespace lacuna
