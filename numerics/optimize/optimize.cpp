// What the optimizers share: checking the options, counting, reporting, and leaving the data in order.
#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "numerics/optimize/curvature.hpp"
#include "numerics/optimize/search.hpp"

namespace lacuna::detail {
namespace {

using optimization::Objective;
using optimization::Outcome;
using optimization::Point;

void require_valid(const OptimizeOptions& options) {
  const auto is_decay = [](double decay) { return decay >= 0 && decay < 1; };
  if (!(options.tolerance.value_or(0) >= 0)) fail("optimize needs a tolerance that is not negative");
  if (options.max_iterations < 0) fail("optimize needs a max_iterations that is not negative");
  if (options.memory < 1) fail("optimize needs a memory of at least 1 step, not {}", options.memory);
  if (!(options.learning_rate > 0 && std::isfinite(options.learning_rate)))
    fail("optimize needs a learning_rate above 0, not {}", options.learning_rate);
  if (!is_decay(options.gradient_decay) || !is_decay(options.square_decay))
    fail("optimize needs a gradient_decay and a square_decay from 0 to below 1");
}

/// The residual meets any tolerance at a saddle or a maximum too. Gives a clearly lower point if `now` is one of those.
std::optional<Point> way_off_saddle(Objective& objective, Point now, double first_loss) {
  const double least_fall = significant_fall(objective, first_loss, now);
  const optimization::Curvature curvature = probe_curvature(objective, now, least_fall);
  if (curvature.way_down &&
      leave_saddle(objective, now, *curvature.way_down, std::max(least_fall, 16 * curvature.rounding)))
    return now;
  return std::nullopt;
}

/// Keeps `now` and `progress` up to date, also if it throws.
Outcome iterate_to_the_end(Objective& objective, const OptimizeOptions& options, Point& now,
                           OptimizeProgress& progress) {
  now = objective.evaluate(now.x);
  progress = {0, 1, now.loss, now.residual};
  if (!now.is_finite()) return {Status::not_finite, "the loss or its gradient is NaN or infinite at the start"};
  const double first_loss = now.loss;
  const auto begin_search =
      options.method == Optimizer::adam ? optimization::adam_iteration : optimization::confirmed_lbfgs_iteration;
  optimization::Iteration iterate = begin_search(objective, now, options);
  for (std::optional<Outcome> outcome;;) {
    bool goes_on = true;
    if (options.progress) {
      objective.write_inputs(now.x);
      goes_on = call_host(options.progress, progress);
    }
    std::optional<Point> lower;
    if (options.tolerance && now.residual <= *options.tolerance) {
      iterate = nullptr;  // so that the probes can have its memory
      lower = way_off_saddle(objective, now, first_loss);
      progress.evaluations = objective.evaluations();
      outcome = lower ? std::nullopt : std::optional(Outcome{});
    }
    if (outcome) return *outcome;
    if (!goes_on) return {Status::stopped, "the progress callback stopped the search"};
    if (progress.iterations == options.max_iterations) return {Status::not_converged, "the iterations ran out"};
    if (lower) {
      now = *std::move(lower);
      iterate = begin_search(objective, now, options);
    } else {
      outcome = iterate(now);
    }
    progress = {progress.iterations + 1, objective.evaluations(), now.loss, now.residual};
  }
}

}  // namespace

OptimizeReport optimize(Context& context, const std::function<void()>& function, const ArrayHandle& loss,
                        const std::vector<OptimizeInput>& inputs, const OptimizeOptions& options) {
  const DefaultFloatingPoint mode;
  require_valid(options);
  if (inputs.empty()) fail("optimize needs an input");
  if (is_differentiating() && takes_derivatives()) fail("optimize cannot be recorded, nor run in forward mode");
  Objective objective(context, function, loss, inputs, options);
  Point now{objective.start()};
  OptimizeProgress progress;
  Outcome outcome;
  try {
    outcome = iterate_to_the_end(objective, options, now, progress);
  } catch (...) {
    objective.write_inputs(now.x);
    throw;
  }
  objective.finish_at(now.x);
  if (outcome.status == Status::ok) return {progress};
  return {progress, outcome.status,
          fmt::format("{}: the loss is {:.6g} and the residual {:.2g} after {} iterations", outcome.message,
                      progress.loss, progress.residual, progress.iterations)};
}

}  // namespace lacuna::detail
