#pragma once

#include <memory>

#include <lacuna/core/error.hpp>
#include <lacuna/solvers/direct_solver.hpp>

namespace lacuna {

namespace detail {
template <class T>
struct LeastSquaresState;
}

struct [[nodiscard]] LeastSquaresReport {
  /// Status::ok, Status::not_finite or Status::rank_deficient.
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

/// Finds the x that minimizes |A x - b|. If A has more columns than rows, it finds the shortest x with A x = b.
///
/// A must have full rank. Errors and threads are as for a DirectSolver. All the work is in `double` and on the CPU.
template <detail::Real T>
class LACUNA_EXPORT LeastSquaresSolver {
 public:
  explicit LeastSquaresSolver(Context& context);
  LeastSquaresSolver(LeastSquaresSolver&& other) noexcept;
  LeastSquaresSolver& operator=(LeastSquaresSolver&& other) noexcept;
  ~LeastSquaresSolver();

  LeastSquaresReport compute(const SparseMatrix<T>& a);

  /// The solution for a vector, or for each column of a dense matrix or of an array with two axes. Throws
  /// NumericalError if `compute` failed, if `b` is not finite, or if the solution fails its check. The solution for an
  /// array is differentiable by A and by b.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> solve(const Eigen::MatrixBase<Derived>& b) const {
    return detail::map_dense<T>(b, unknowns(), [&](auto in, auto out) { solve_columns(in, out); });
  }
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E, Axes> solve(const Array<E, Axes>& b) const {
    return detail::Internals::make<Array<E, Axes>>(solve_array(detail::Internals::of(b)));
  }
  [[nodiscard]] auto solve(const detail::HasActiveValues auto& field) const { return solve(active_values(field)); }

 private:
  [[nodiscard]] int unknowns() const;
  void solve_columns(detail::Columns<const T> b, detail::Columns<T> x) const;
  [[nodiscard]] detail::ArrayHandle solve_array(const detail::ArrayHandle& operand) const;

  std::unique_ptr<detail::LeastSquaresState<T>> state_;
};

namespace detail {

template <class T>
LACUNA_EXPORT Context& context_of_matrix(const SparseMatrix<T>& a);

}  // namespace detail

/// A LeastSquaresSolver's `compute` and `solve` in one call. Throws NumericalError if either fails.
template <detail::Real T, class RightHandSide>
[[nodiscard]] auto least_squares(const SparseMatrix<T>& a, const RightHandSide& b) {
  LeastSquaresSolver<T> solver(detail::context_of_matrix(a));
  if (const LeastSquaresReport report = solver.compute(a); !report.ok()) throw NumericalError(report.message);
  return solver.solve(b);
}

}  // namespace lacuna
