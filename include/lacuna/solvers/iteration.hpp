// What all iterative solvers share: when they stop, and what they report.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <lacuna/solvers/status.hpp>

namespace lacuna {

enum class KrylovMethod {
  cg,        ///< Conjugate gradients, for a symmetric positive definite operator. The fastest.
  minres,    ///< For any symmetric operator. Its preconditioner must still be positive definite.
  bicgstab,  ///< For any operator. It needs little memory, but can break down.
  gmres,     ///< For any operator. It keeps a vector for each iteration between two restarts.
};

struct IterationProgress {
  int iterations = 0;
  /// The method's running estimate of |b - A x| / |b|.
  double relative_residual = 0;
};

/// A solve has converged when |b - A x| is at most the larger of `tolerance` |b| and `absolute_tolerance`, in the
/// Euclidean norm. `tolerance` must also be nearly met with each equation divided by the size of its row, so that a few
/// large rows cannot hide the rest. A negative or NaN setting is a UsageError.
struct IterationOptions {
  /// By default 1e-8 for `double`. For `float` it is 1e-3, since merely rounding the solution of a large problem to
  /// `float` leaves a residual almost that large. Such a residual can hide any error in x. So with the default for
  /// `float`, a KrylovSolver goes on until lowering the residual further changes x by less than 1%.
  std::optional<double> tolerance{};
  double absolute_tolerance = 0;
  int max_iterations = 10000;
  /// Starts from the values in x instead of from zero.
  bool warm_start = false;
  /// Called after each iteration. Returning false ends the solve.
  std::function<bool(const IterationProgress&)> progress{};
};

/// Whatever the status, x holds the last iterate. If there is no finite iterate, or the input was refused before the
/// first iteration, x is unchanged and the residuals are NaN.
struct [[nodiscard]] IterationReport {
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};
  int iterations = 0;
  /// |b - A x|, computed afresh from the final x. The relative residual divides it by |b|, and is 0 if b is zero.
  double residual = 0;
  double relative_residual = 0;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

}  // namespace lacuna
