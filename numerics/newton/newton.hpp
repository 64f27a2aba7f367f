#pragma once

#include <variant>

#include "numerics/newton/convergence.hpp"
#include "numerics/newton/hidden_force.hpp"
#include "numerics/newton/negative_curvature.hpp"
#include "numerics/newton/vectors.hpp"

namespace lacuna::detail::energy {

/// One search for a minimum, by Newton's method with backtracking (Nocedal and Wright, "Numerical Optimization",
/// chapters 3 and 18). It writes each good iterate to the unknowns.
template <class T>
class Newton {
 public:
  Newton(EnergyState<T>& energy, const NewtonOptions& options);

  MinimizeReport run();

  /// Where it ended: the nodes, and a long vector with the constraints' multipliers.
  [[nodiscard]] const ArrayHandle& position() const { return now_.x; }
  [[nodiscard]] const Array<T>& multipliers() const { return now_.multipliers; }

 private:
  struct Iterate {
    ArrayHandle x;
    Array<T> multipliers;
    Evaluation evaluation{};
    ArrayHandle gradient{};
    Array<T> residual{};
    IterateSizes sizes{};
  };

  struct Step {
    Array<T> values;  ///< a long vector
    StepSizes sizes;
    /// The merit function is the energy plus a penalty for the constraints, which falls in a straight line to zero.
    double penalty;
    double slope;
    bool is_projected = false;
    double limit = 1;  ///< the share that `limit_step` allows
  };

  /// How the search ends.
  struct End {
    Status status = Status::ok;
    std::string message{};
  };

  /// Iterations in a row that have made no headway.
  struct Stall {
    ArrayHandle start{};
    int iterations = 0;
    double longest_step = 0;
  };

  template <class Value>
  using Either = std::variant<Value, End>;

  // A function that returns an optional End gives nothing if the search goes on.

  [[nodiscard]] std::optional<End> evaluate();
  [[nodiscard]] std::optional<End> iterate();
  [[nodiscard]] std::optional<End> take(const Step& step, double share);
  [[nodiscard]] std::optional<End> count_iteration();
  [[nodiscard]] End end_at_last_iteration();
  [[nodiscard]] End end_without_moving(const Step& step, End failure);
  /// Where the steps have become small: ends the search unless they miss a force, and otherwise follows that force.
  [[nodiscard]] std::optional<End> follow_hidden_force();
  /// Goes on from a point that the search has jumped to.
  [[nodiscard]] std::optional<End> start_afresh();
  /// At a point where the gradient vanishes: ends the search if that is a minimum, and otherwise moves off it.
  [[nodiscard]] std::optional<End> leave_saddle();
  [[nodiscard]] std::optional<Step> step_down(const NegativeCurvature<T>& found);

  [[nodiscard]] Either<Step> find_limited_step();
  [[nodiscard]] Either<Step> find_step();
  [[nodiscard]] Either<Step> find_damped_step(const SparseMatrix<T>& hessian, End cause);
  [[nodiscard]] Either<Step> solve(const SparseMatrix<T>& hessian);
  /// Calls `limit_step`, and evaluates the energy that it may have changed.
  [[nodiscard]] std::optional<End> limit(Step& step);

  /// Gives the share of the step to take.
  [[nodiscard]] Either<double> search_line(const Step& step);
  [[nodiscard]] bool is_below_rounding(const Step& step, double share, const Evaluation& there) const;
  /// Of the energy along the step. It is NaN if the gradient is not finite.
  [[nodiscard]] double slope_at(const ArrayHandle& x, const Step& step);
  [[nodiscard]] bool is_gradient_noise(const Iterate& from, const Step& step);

  [[nodiscard]] std::optional<End> judge_progress(const Step& step, double share, const Iterate& before);
  [[nodiscard]] std::optional<End> judge_drift(const Step& step, double share, const Iterate& before);
  [[nodiscard]] std::optional<End> judge_stall(const Step& step, const Iterate& before);
  void move_to(Iterate iterate);
  [[nodiscard]] MinimizeProgress progress() const {
    return {iterations_, now_.evaluation.value, now_.sizes.residual()};
  }

  EnergyState<T>& energy_;
  const NewtonOptions& options_;
  Vectors<T> vectors_;
  Convergence<T> convergence_;
  Iterate now_;
  Array<T> start_;  // a long vector
  int iterations_ = 0;

  bool skips_true_hessian_ = false;
  bool is_convex_ = false;  // whether the last step proved the true Hessian positive definite
  double damping_;          // as a share of the largest entry of the diagonal
  std::optional<SolvedSystem<T>> last_solved_;
  int hidden_forces_ = 0;

  double least_residual_ = INFINITY;
  bool is_at_rounding_ = false;  // whether the last step was too small for the energy to show
  Stall stall_;
  std::optional<Iterate> before_drift_;
  int drifting_iterations_ = 0;
};

}  // namespace lacuna::detail::energy
