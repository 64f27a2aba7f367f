#pragma once

#include "numerics/newton/headway.hpp"
#include "numerics/newton/line_search.hpp"
#include "numerics/newton/step_finder.hpp"
#include "numerics/newton/stragglers.hpp"

namespace lacuna::detail::energy {

/// One search for a minimum, by Newton's method with backtracking (Nocedal and Wright, "Numerical Optimization",
/// chapters 3 and 18). It takes the steps and decides when they end, and writes each good iterate to the unknowns.
template <class T>
class Newton {
 public:
  Newton(EnergyState<T>& energy, const NewtonOptions& options);

  /// With an origin, the search starts there, and first carries the fixed components to their values in the unknowns.
  MinimizeReport run(const std::optional<ArrayHandle>& origin);

  /// Where it ended: the nodes, and a long vector with the constraints' multipliers.
  [[nodiscard]] const ArrayHandle& position() const { return now_.x; }
  [[nodiscard]] const Array<T>& multipliers() const { return now_.multipliers; }

 private:
  using Step = NewtonStep<T>;
  using Found = typename LineSearch<T>::Found;

  /// Finds all that follows from the position.
  [[nodiscard]] std::optional<End> evaluate();
  [[nodiscard]] std::optional<End> carry_fixed_nodes(const ArrayHandle& targets);
  /// One step with a line search, and no test of convergence.
  [[nodiscard]] std::optional<End> relax();
  [[nodiscard]] std::optional<End> iterate();
  [[nodiscard]] std::optional<End> take(Trial<T> trial);
  [[nodiscard]] std::optional<End> count_iteration();
  [[nodiscard]] End end_at_last_iteration();
  [[nodiscard]] End end_without_moving(const Step& step, End failure);
  /// Where the steps have become small: ends the search unless they miss a force, and otherwise follows that force.
  [[nodiscard]] std::optional<End> follow_hidden_force();
  /// Goes on from a point that the search has jumped to.
  [[nodiscard]] std::optional<End> start_afresh();
  /// At a point where the gradient vanishes: ends the search if that is a minimum, and otherwise moves off it.
  [[nodiscard]] std::optional<End> leave_saddle();
  /// Gives a step off the saddle, or else how the search ends.
  [[nodiscard]] Either<Step> find_way_down();

  [[nodiscard]] bool is_limited() const { return options_.limit_step || energy_.collisions; }
  [[nodiscard]] Either<Step> find_limited_step();
  /// The shares of a step of the nodes that `limit_step` and contact allow.
  struct Shares {
    double of_caller;
    double of_contact;

    [[nodiscard]] double least() const { return std::min(of_caller, of_contact); }
  };
  [[nodiscard]] Shares allowed_shares(const ArrayHandle& step);
  void consult_contact(Step& step);
  /// Sets the step's limit, and evaluates the energy that `limit_step` may have changed.
  [[nodiscard]] std::optional<End> limit(Step& step);

  [[nodiscard]] bool is_gradient_noise(const Iterate<T>& from, const Step& step);
  [[nodiscard]] std::optional<End> judge_progress(const Step& step, double share, const Iterate<T>& before);
  void move_to(Iterate<T> iterate);
  [[nodiscard]] MinimizeProgress progress() const {
    return {iterations_, now_.evaluation.value, now_.sizes.residual()};
  }

  EnergyState<T>& energy_;
  const NewtonOptions& options_;
  Vectors<T> vectors_;
  Convergence<T> convergence_;
  StepFinder<T> steps_;
  LineSearch<T> line_search_;
  Headway<T> headway_;
  Stragglers<T> stragglers_;
  Iterate<T> now_;
  int iterations_ = 0;
  int hidden_forces_ = 0;
};

}  // namespace lacuna::detail::energy
