// Kingma and Ba, "Adam: a method for stochastic optimization" (2015), with each iterate moved into the box.
#include "numerics/optimize/search.hpp"

namespace lacuna::detail::optimization {

Iteration adam_iteration(Objective& objective, const Point& start, const OptimizeOptions& options) {
  // The paper's epsilon is 1e-8. As a share of the first gradient, it suits a loss in any units.
  const double epsilon = 1e-8 * start.steepness;
  const double flat_enough = options.tolerance ? 0 : (objective.is_single() ? 1e-5 : 1e-8) * start.steepness;
  return [&objective, &options, epsilon, flat_enough, means = objective.new_vector(), squares = objective.new_vector(),
          steps = 0](Point& now) mutable -> std::optional<Outcome> {
    ++steps;
    const LongVector next = objective.new_vector();
    objective.run([&] {
      const auto number = number_argument<double, double>;
      for_each(next, [&](const Int& k) {
        const Double slope = now.gradient[k];
        const Double mean = slope + number(options.gradient_decay) * (means[k] - slope);
        const Double square = slope * slope + number(options.square_decay) * (squares[k] - slope * slope);
        means[k] = mean;
        squares[k] = square;
        // Both means start from zero, which these factors make up for.
        const Double unbiased_mean = mean * number(1 / (1 - std::pow(options.gradient_decay, steps)));
        const Double unbiased_square = square * number(1 / (1 - std::pow(options.square_decay, steps)));
        const Double step = number(options.learning_rate) * unbiased_mean / (sqrt(unbiased_square) + number(epsilon));
        next[k] = objective.clamped(k, now.x[k] - step);
      });
    });
    Point point = objective.evaluate(next);
    if (!point.is_finite())
      return Outcome{Status::not_finite, "a step made the loss or its gradient NaN or infinite; lower learning_rate"};
    now = std::move(point);
    return now.steepness <= flat_enough ? std::optional(Outcome{}) : std::nullopt;
  };
}

}  // namespace lacuna::detail::optimization
