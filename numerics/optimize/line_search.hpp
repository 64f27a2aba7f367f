#pragma once

#include "numerics/optimize/objective.hpp"

namespace lacuna::detail::optimization {

struct SearchedLine {
  /// Empty if no step lowered the loss.
  std::optional<Point> point;
  /// How far the minimum is in the max norm, and how much lower: the most that the slopes at the start and at any trial
  /// beyond the minimum suggest. They are NaN if there was no such trial.
  double likely_distance = NAN;
  double likely_fall = NAN;
};

/// Looks along `from.x + t direction`, bent into the box, for a point that meets Wolfe's conditions. It tries
/// t = `first_step` first, and backs away from a loss that is NaN or infinite.
SearchedLine search_line(Objective& objective, const Point& from, const LongVector& direction, double first_step);

/// The relative rounding error of the inputs and of the loss.
inline double last_place_of(const Objective& objective) {
  return objective.is_single() ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace lacuna::detail::optimization
