#pragma once

#include <lacuna/numerics/energy.hpp>
#include <lacuna/solvers/algebraic_multigrid.hpp>
#include <lacuna/solvers/direct_options.hpp>
#include <lacuna/solvers/krylov_options.hpp>

namespace lacuna {

/// When Newton's method replaces the true Hessian by one that is projected element by element.
enum class Projection {
  when_needed,  ///< If the true Hessian is not positive definite. This keeps the fast convergence near the minimum.
  always,
  never,  ///< A Hessian that is not positive definite then ends the search.
};

/// How to find each step by a Krylov method.
struct IterativeSteps {
  KrylovMethod method = KrylovMethod::cg;
  Preconditioner preconditioner = Preconditioner::block_jacobi;
  /// The relative residual of each step.
  double tolerance = 1e-3;
  int max_iterations = 10000;
  /// Replaces `preconditioner`. If multigrid has no near null space and a node has 2 or 3 components, it gets the rigid
  /// body modes of the unknowns as they are at each step. So if the unknowns are not positions, give it those modes.
  std::optional<AlgebraicMultigrid> multigrid{};
};

struct MinimizeProgress {
  int iterations = 0;
  double energy = 0;
  /// The largest component of the gradient, with the constraints' forces, or the largest error of a constraint.
  double residual = 0;
};

/// A setting that is out of range is a UsageError.
template <class Node>
struct MinimizeOptions {
  /// By default the search has converged when Newton's step is 1e-9 of the distance that the unknowns have moved (1e-5
  /// in `float`), or is only rounding error. That test works in any units. A tolerance replaces the test by a bound on
  /// the residual, in the energy's own units.
  std::optional<double> tolerance{};
  /// The search has also converged once it has taken a Newton step with no component larger than this.
  double step_tolerance = 0;
  int max_iterations = 100;
  Projection projection = Projection::when_needed;
  /// With constraints the method is always LDLT.
  DirectOptions direct{.method = Factorization::llt};
  /// Replaces `direct`. It cannot be used with constraints.
  std::optional<IterativeSteps> iterative{};
  /// Given Newton's step, returns the largest fraction of the step that may be taken, as a collision test would. The
  /// function may change the terms' elements and data, but not the unknowns. If that changes the gradient, the function
  /// is called again with a new step.
  std::function<double(const Array<Node>& step)> limit_step{};
  /// Called after each iteration, and may change the same data as `limit_step`. Returning false ends the search.
  std::function<bool(const MinimizeProgress&)> progress{};
};

/// Whatever the status, the unknowns hold the last good iterate, and the figures describe that iterate. The figures are
/// NaN if the energy was not finite at the start.
struct [[nodiscard]] MinimizeReport : MinimizeProgress {
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

namespace detail {

/// MinimizeOptions with the type of the nodes erased.
struct NewtonOptions {
  std::optional<double> tolerance;
  double step_tolerance;
  int max_iterations;
  Projection projection;
  DirectOptions direct;
  std::optional<IterativeSteps> iterative;
  std::function<double(const ArrayHandle&)> limit_step;
  std::function<bool(const MinimizeProgress&)> progress;
};

template <class T>
LACUNA_EXPORT MinimizeReport minimize(const EnergyHandle<T>& energy, const NewtonOptions& options);

}  // namespace detail

/// Moves the unknowns downhill to a local minimum, by Newton's method with a line search. It leaves a maximum or a
/// saddle along a direction of negative curvature. A step to an infinite or NaN energy is shortened.
///
/// A tape or forward mode sees the result as a function of all that the terms read, of the fixed components and of the
/// constraints, through the true Hessian at the solution.
template <class Node>
MinimizeReport minimize(const Energy<Node>& energy, const std::type_identity_t<MinimizeOptions<Node>>& options = {}) {
  std::function<double(const detail::ArrayHandle&)> limit_step;
  if (options.limit_step)
    limit_step = [&](const detail::ArrayHandle& step) {
      return options.limit_step(detail::Internals::make<Array<Node>>(step));
    };
  return detail::minimize(detail::Internals::of(energy),
                          {options.tolerance, options.step_tolerance, options.max_iterations, options.projection,
                           options.direct, options.iterative, limit_step, options.progress});
}

}  // namespace lacuna
