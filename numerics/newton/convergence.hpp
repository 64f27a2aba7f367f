// When Newton's method has converged.
//
// A small gradient proves nothing, since it has the units of the energy. Newton's step estimates the error of the
// unknowns, so by default that is compared with how far they have come and with their own rounding. Every test here is
// a ratio of two quantities of one kind, and none changes when the energy or the unknowns are scaled.
#pragma once

#include <cmath>

#include <lacuna/numerics/minimize.hpp>

namespace lacuna::detail::energy {

/// The largest magnitudes at an iterate.
struct IterateSizes {
  double force = NAN;    ///< of the gradient, with the constraints' forces
  double violation = 0;  ///< of a constraint
  double reach = 0;      ///< of an unknown, which measures its rounding
  double travel = 0;     ///< of an unknown's change since the start
  double energy = 0;     ///< the sum of the magnitudes of the elements' energies

  [[nodiscard]] double residual() const { return std::max(force, violation); }
};

struct StepSizes {
  double length = 0;
  // If the step is damped: the largest entry of the Hessian's diagonal, and what was added to the diagonal.
  double stiffness = 0;
  double damping = 0;
  bool breaks_loose = false;  ///< from static friction, so that the length says nothing of the way that is left
  /// The nodes that still move are far smaller than another, whose rounding errors hide their progress.
  bool is_overshadowed = false;

  [[nodiscard]] bool is_damped() const { return damping > 0; }
};

template <class T>
class Convergence {
 public:
  /// `constraint_norm` is the largest sum of magnitudes in a row of the constraints.
  Convergence(const NewtonOptions& options, double constraint_norm);

  /// Call this wherever the search starts, or starts afresh.
  void start_from(const IterateSizes& iterate);

  /// Until the next call, `step_tolerance` counts only up to this length.
  void set_resolution(double length) { step_tolerance_ = std::min(given_step_tolerance_, length); }

  /// Whether the residual alone ends the search.
  [[nodiscard]] bool is_stationary(const IterateSizes& iterate) const;
  [[nodiscard]] double allowed_violation(const IterateSizes& iterate) const;

  /// Whether the step is within a few units in the last place of the largest unknown.
  [[nodiscard]] static bool is_rounding(const StepSizes& step, const IterateSizes& from);
  /// Whether the force is no more than rounding the unknowns could cause. The step must be damped.
  [[nodiscard]] static bool is_force_rounding(const StepSizes& step, const IterateSizes& from);

  [[nodiscard]] bool meets_step_tolerance(const StepSizes& step) const;
  /// Whether the step may be the last. It is still taken: in a short time step it is all of the motion.
  [[nodiscard]] bool is_small(const StepSizes& step, const IterateSizes& from) const;
  /// Whether the search ends, now that a small step has been taken.
  [[nodiscard]] bool ends_with(const StepSizes& step, const IterateSizes& from, const IterateSizes& to) const;

  /// Whether `step_tolerance` has ended the search on its way, with the forces still far from balance. The caller has
  /// then asked for a short step and not for a stationary point, and negative curvature there shows no saddle.
  [[nodiscard]] bool has_ended_early(const IterateSizes& at) const;

  /// How far from the minimum a search may end whose steps do not measure that distance.
  [[nodiscard]] double negligible_distance(const IterateSizes& at) const;

  /// Whether the goal is the default one: all the accuracy that rounding allows, if that is less than usual.
  [[nodiscard]] bool accepts_rounding() const { return !tolerance_; }
  /// Whether a search that can get no further, with steps of this length, has still reached that goal.
  [[nodiscard]] bool accepts_stall(double length, const IterateSizes& at) const;

 private:
  [[nodiscard]] bool is_small_though_damped(const StepSizes& step, const IterateSizes& from) const;

  std::optional<double> tolerance_;
  double given_step_tolerance_;
  double step_tolerance_;
  double constraint_norm_;
  double first_force_ = 0;
};

}  // namespace lacuna::detail::energy
