#include "numerics/newton/newton.hpp"

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"

namespace lacuna::detail::energy {
namespace {

template <class T>
constexpr double epsilon = std::numeric_limits<T>::epsilon();

constexpr double first_damping = 1e-3;
constexpr double most_damping = 1e3;

/// The share of the fall that the slope promises which a step must achieve.
constexpr double sufficient_decrease = 1e-4;
constexpr int most_halvings = 60;
/// How many iterations in a row may make no headway.
constexpr int patience = 8;
/// How often one step is computed again because `limit_step` has changed the energy.
constexpr int most_recomputations = 4;
constexpr int most_hidden_forces = 16;

constexpr const char* no_step_allowed = "limit_step allows no step";
constexpr const char* ran_out = "the iterations ran out";
constexpr const char* falls_without_end =
    "the Hessian is singular, and the energy falls without end along its null space; fix some nodes, or add inertia";
constexpr const char* is_at_its_limit = "rounding errors allow no further progress";

}  // namespace

template <class T>
Newton<T>::Newton(EnergyState<T>& energy, const NewtonOptions& options)
    : energy_(energy),
      options_(options),
      vectors_(energy),
      convergence_(options, energy.constraints ? energy.constraints->matrix.norm(Norm::infinity) : 0),
      now_{energy.unknowns().get().constant(), vectors_.zeros()},
      start_(vectors_.long_vector_of(now_.x)),
      damping_(first_damping) {}

template <class T>
MinimizeReport Newton<T>::run() {
  std::optional<End> end = evaluate();
  if (end) return {{0, NAN, NAN}, end->status, end->message};
  convergence_.start_from(now_.sizes);
  while (!end) {
    end = convergence_.is_stationary(now_.sizes) ? End{} : iterate();
    if (end && end->status == Status::ok) end = follow_hidden_force();
    const bool may_be_saddle = !is_convex_ && !convergence_.has_ended_early(now_.sizes);
    if (end && end->status == Status::ok && may_be_saddle) end = leave_saddle();
  }
  if (end->status == Status::ok) return {progress()};
  const std::string wanted = options_.tolerance ? fmt::format(", and {:.2g} is wanted", *options_.tolerance) : "";
  return {progress(), end->status,
          fmt::format("{}: the residual is {:.2g} after {} iterations{}", end->message, now_.sizes.residual(),
                      iterations_, wanted)};
}

/// Finds all that follows from the position.
template <class T>
auto Newton<T>::evaluate() -> std::optional<End> {
  now_.evaluation = energy_.value(now_.x);
  if (!now_.evaluation.fault.empty()) return End{Status::not_finite, now_.evaluation.fault};
  if (!now_.evaluation.infinity.empty()) return End{Status::not_finite, now_.evaluation.infinity};
  const auto [evaluation, gradient] = energy_.gradient(now_.x);
  if (!evaluation.fault.empty()) return End{Status::not_finite, evaluation.fault};
  now_.gradient = gradient;
  now_.residual = vectors_.residual(now_.x, gradient, now_.multipliers);
  const Array<T> position = vectors_.long_vector_of(now_.x);
  now_.sizes = {.force = vectors_.max_norm_of_nodes(now_.residual),
                .violation = vectors_.max_norm_of_constraints(now_.residual),
                .reach = vectors_.max_norm_of_nodes(position),
                .travel = vectors_.distance(position, start_),
                .energy = now_.evaluation.magnitude};
  if (std::isfinite(now_.sizes.force + now_.sizes.violation + now_.sizes.reach)) return std::nullopt;
  return End{Status::not_finite, "an unknown, a constraint or the sum of the gradients is NaN or infinite"};
}

template <class T>
void Newton<T>::move_to(Iterate iterate) {
  now_ = std::move(iterate);
  energy_.unknowns().assign(now_.x);
}

template <class T>
auto Newton<T>::iterate() -> std::optional<End> {
  if (iterations_ == options_.max_iterations) return end_at_last_iteration();
  const Either<Step> found = find_limited_step();
  if (const auto* failure = std::get_if<End>(&found)) return *failure;
  const Step& step = std::get<Step>(found);
  const Either<double> searched = search_line(step);
  if (const auto* failure = std::get_if<End>(&searched)) return end_without_moving(step, *failure);

  const double share = std::get<double>(searched);
  const Iterate before = now_;
  if (auto failure = take(step, share)) return failure;
  const bool is_small = convergence_.is_small(step.sizes, before.sizes);
  const bool is_rounding = is_small && convergence_.is_rounding(step.sizes, before.sizes);
  const bool has_only_begun = iterations_ == 0 && step.limit < 1 && !is_rounding;
  const bool is_last = is_small && !has_only_begun && convergence_.ends_with(step.sizes, before.sizes, now_.sizes);
  const double force = now_.sizes.force;
  const bool is_noise =
      !is_small && step.limit == 1 && force > before.sizes.force / 2 && is_gradient_noise(before, step);
  if (auto end = is_rounding ? std::nullopt : count_iteration()) return end;
  if ((is_last || is_noise) && now_.sizes.force <= 2 * force)
    return End{};  // unless the callback has upset the balance
  return convergence_.is_stationary(now_.sizes) ? std::nullopt : judge_progress(step, share, before);
}

template <class T>
auto Newton<T>::take(const Step& step, double share) -> std::optional<End> {
  const Iterate before = now_;
  move_to({vectors_.moved(now_.x, share, step.values), vectors_.sum(now_.multipliers, step.values)});
  std::optional<End> failure = evaluate();
  if (failure) move_to(before);
  return failure;
}

template <class T>
auto Newton<T>::count_iteration() -> std::optional<End> {
  ++iterations_;
  if (!options_.progress) return std::nullopt;
  if (!call_host(options_.progress, progress()))
    return End{Status::stopped, "the progress callback stopped the search"};
  return evaluate();  // the callback may have changed the energy
}

/// Only the next step shows whether the last one arrived.
template <class T>
auto Newton<T>::end_at_last_iteration() -> End {
  const Either<Step> found = find_step();
  const Step* const step = std::get_if<Step>(&found);
  const bool has_arrived = step != nullptr && convergence_.is_small(step->sizes, now_.sizes) &&
                           (iterations_ > 0 || convergence_.is_rounding(step->sizes, now_.sizes));
  return has_arrived ? End{} : End{Status::not_converged, ran_out};
}

/// The line search has failed, which is no fault if the step was all rounding error or too small to matter.
template <class T>
auto Newton<T>::end_without_moving(const Step& step, End failure) -> End {
  const bool is_blocked = step.limit == 0;
  if (convergence_.is_small(step.sizes, now_.sizes)) {
    return !is_blocked || iterations_ > 0 || convergence_.is_rounding(step.sizes, now_.sizes) ? End{} : failure;
  }
  if (is_blocked || failure.status == Status::not_finite) return failure;
  const bool is_stalled = !step.sizes.is_damped() && convergence_.accepts_stall(step.sizes.length, now_.sizes);
  return is_stalled || is_gradient_noise(now_, step) ? End{} : failure;
}

/// An exact step with the true stiffness misses nothing. Nor is anything missed that the caller has not asked for.
template <class T>
auto Newton<T>::follow_hidden_force() -> std::optional<End> {
  const std::optional<SolvedSystem<T>> last = std::exchange(last_solved_, std::nullopt);
  if (!last || !convergence_.accepts_rounding() || convergence_.has_ended_early(now_.sizes)) return End{};
  const bool is_inexact_at_rounding =
      energy_.solver->iterative() && vectors_.max_norm_of_nodes(last->solution) <= 1024 * epsilon<T> * now_.sizes.reach;
  if (last->damping == 0 && !is_inexact_at_rounding) return End{};

  const double negligible = convergence_.negligible_distance(now_.sizes);
  const auto found = find_hidden_force(energy_, now_.x, *last, negligible, now_.sizes.reach);
  if (!found) return End{};
  if (std::isinf(found->distance)) return End{Status::singular, falls_without_end};
  if (iterations_ == options_.max_iterations) return End{Status::not_converged, ran_out};
  if (++hidden_forces_ > most_hidden_forces) {
    return End{Status::stagnated, "the stiff terms round the soft ones away; use double, or lower the stiffness"};
  }
  Step step{found->step, {found->distance}, 0, 0};
  if (auto failure = limit(step)) return failure;
  if (step.limit == 0) return End{Status::line_search_failed, no_step_allowed};
  if (auto failure = take(step, step.limit)) return failure;
  return start_afresh();
}

template <class T>
auto Newton<T>::start_afresh() -> std::optional<End> {
  convergence_.start_from(now_.sizes);
  least_residual_ = INFINITY;
  stall_ = {};
  return count_iteration();
}

template <class T>
auto Newton<T>::leave_saddle() -> std::optional<End> {
  const std::optional<NegativeCurvature<T>> found = find_negative_curvature(energy_, now_.x);
  if (!found) return End{};
  End refusal{Status::not_positive_definite,
              "the search has reached a maximum or a saddle, and cannot leave it; start from another point"};
  std::optional<Step> step = step_down(*found);
  if (!step) return found->is_strong && options_.step_tolerance == 0 ? refusal : End{};
  if (options_.projection == Projection::never) return refusal;
  if (iterations_ == options_.max_iterations) return End{Status::not_converged, ran_out};

  if (auto failure = limit(*step)) return failure;
  const Either<double> searched = search_line(*step);
  if (std::holds_alternative<End>(searched)) return refusal;
  if (auto failure = take(*step, std::get<double>(searched))) return failure;
  return start_afresh();
}

/// A step along the direction, or against it, that lowers the energy about as its curvature promises.
template <class T>
auto Newton<T>::step_down(const NegativeCurvature<T>& found) -> std::optional<Step> {
  const double slope = vectors_.products(vectors_.long_vector_of(now_.gradient), found.direction).of_nodes;
  const double downhill = slope > 0 ? -1 : 1;
  const double rounding = 16 * epsilon<T> * now_.sizes.energy;
  // With no energy or no curvature to go by, the first try is as long as the unknowns are large.
  double length = now_.sizes.reach > 0 ? now_.sizes.reach : 1;
  double shortest = std::max(options_.step_tolerance, found.curvature < 0 ? 0 : length / 1024);
  if (now_.sizes.energy > 0 && found.curvature < 0) {
    const auto length_to_fall_by = [&](double fall) { return std::sqrt(-2 * fall / found.curvature); };
    length = std::max(length_to_fall_by(0.01 * now_.sizes.energy), std::sqrt(epsilon<T>) * now_.sizes.reach);
    shortest = std::max(shortest, length_to_fall_by(rounding));
  }
  length = std::max(length, 2 * shortest);
  for (int halvings = 0; halvings < most_halvings && length > shortest; ++halvings, length /= 2) {
    const double promise = found.curvature * length * length / 2;
    for (const double share : {downhill * length, -downhill * length}) {
      const double rise = energy_.value(vectors_.moved(now_.x, share, found.direction)).value - now_.evaluation.value;
      if (std::isfinite(rise) && rise < std::min(promise / 4, -rounding / 4))
        return Step{vectors_.scaled(share, found.direction), {length}, 0, rise};
    }
  }
  return std::nullopt;
}

/// A contact that `limit_step` adds may already push, and the step was then one for another energy.
template <class T>
auto Newton<T>::find_limited_step() -> Either<Step> {
  for (int recomputations = 0;; ++recomputations) {
    Either<Step> found = find_step();
    Step* const step = std::get_if<Step>(&found);
    if (step == nullptr || !options_.limit_step) return found;
    const Iterate before = now_;
    if (auto failure = limit(*step)) return *failure;
    const bool is_stale = vectors_.distance(now_.residual, before.residual) > 1e-3 * before.sizes.force;
    if (!is_stale || recomputations == most_recomputations) return found;
    if (iterations_ == 0) convergence_.start_from(now_.sizes);
  }
}

template <class T>
auto Newton<T>::limit(Step& step) -> std::optional<End> {
  if (!options_.limit_step) return std::nullopt;
  const double share = call_host(options_.limit_step, vectors_.nodes_of(step.values));
  if (!(share >= 0)) fail("limit_step returned {}; it must give a share of the step, from 0 up", share);
  step.limit = std::min(share, 1.0);
  return evaluate();
}

template <class T>
auto Newton<T>::solve(const SparseMatrix<T>& hessian) -> Either<Step> {
  const auto solution = energy_.solver->solve({energy_, hessian}, now_.residual, /*exact=*/false);
  if (solution.status != Status::ok)
    return End{solution.status, "Newton's system has no good solution, as " + solution.message};
  if (solution.unmet > convergence_.allowed_violation(now_.sizes))
    return End{Status::incompatible, "the constraints contradict each other or the fixed components"};

  const double slope = vectors_.products(vectors_.long_vector_of(now_.gradient), solution.values).of_nodes;
  const double work = vectors_.products(vectors_.sum(now_.multipliers, solution.values), now_.residual).of_constraints;
  const double penalty = energy_.constraints ? 2 * std::max(work, slope) : 0;
  if (!(slope - penalty <= 0)) return End{Status::not_positive_definite, "Newton's step leads uphill"};
  last_solved_ = {hessian, now_.residual, solution.values};
  return Step{solution.values, {vectors_.max_norm_of_nodes(solution.values)}, penalty, slope - penalty};
}

/// It tries the true Hessian, then the projected one, and then that with more and more added to its diagonal.
template <class T>
auto Newton<T>::find_step() -> Either<Step> {
  is_convex_ = false;
  last_solved_.reset();  // so that the next Hessian can have its memory
  const bool begins_projected = options_.projection == Projection::always || skips_true_hessian_;
  for (bool project = begins_projected;; project = true) {
    const auto [evaluation, hessian] = energy_.hessian(now_.x, project);
    if (!evaluation.fault.empty()) return End{Status::not_finite, evaluation.fault};
    Either<Step> found = solve(hessian);
    if (auto* step = std::get_if<Step>(&found)) {
      step->is_projected = project;
      is_convex_ = !project && energy_.solver->checks_definiteness();
      return found;
    }
    const End& failure = std::get<End>(found);
    if (options_.projection == Projection::never || failure.status == Status::incompatible) return found;
    if (project) return find_damped_step(hessian, failure);
  }
}

template <class T>
auto Newton<T>::find_damped_step(const SparseMatrix<T>& hessian, End cause) -> Either<Step> {
  const double largest = largest_free_diagonal(energy_, hessian.diagonal().to_vector());
  // With no curvature to go by, the first step is as long as the unknowns are large.
  const double reach = now_.sizes.reach > 0 ? now_.sizes.reach : 1;
  const double scale = largest > 0 ? largest : now_.sizes.residual() / reach / first_damping;
  while (damping_ <= most_damping) {
    Either<Step> found = solve(damped(energy_, hessian, damping_ * scale));
    if (auto* step = std::get_if<Step>(&found)) {
      step->is_projected = true;
      step->sizes.stiffness = largest;
      step->sizes.damping = last_solved_->damping = damping_ * scale;
      return found;
    }
    cause = std::get<End>(found);
    if (cause.status == Status::incompatible) break;
    damping_ *= 100;
  }
  return cause;
}

template <class T>
auto Newton<T>::search_line(const Step& step) -> Either<double> {
  if (step.limit == 0) return End{Status::line_search_failed, no_step_allowed};
  const double last_place = epsilon<T> * now_.sizes.reach;
  std::string fault;
  double share = step.limit;
  for (int halvings = 0; halvings < most_halvings; ++halvings, share /= 2) {
    if (halvings > 0 && share * step.sizes.length <= last_place / 4) break;
    const ArrayHandle x = vectors_.moved(now_.x, share, step.values);
    const Evaluation there = energy_.value(x);
    fault = there.fault;
    if (!std::isfinite(there.value)) continue;
    const double rise = there.value - now_.evaluation.value - share * step.penalty;
    is_at_rounding_ = is_below_rounding(step, share, there);
    if (rise < 0 && rise <= sufficient_decrease * share * step.slope) return share;
    // Hager and Zhang's approximate Wolfe condition: on a parabola it means the same as a sufficient decrease.
    if (is_at_rounding_ && halvings < 2 && slope_at(x, step) - step.penalty <= -0.8 * step.slope) return share;
  }
  if (!fault.empty()) return End{Status::not_finite, "however short the step, " + fault};
  if (step.sizes.length <= 64 * last_place) return End{Status::stagnated, is_at_its_limit};
  return End{Status::line_search_failed,
             "no part of Newton's step lowers the energy, which may have a kink or a jump there"};
}

/// Near a minimum the energy changes with the square of the step, so rounding hides that long before it hides the
/// slope.
template <class T>
bool Newton<T>::is_below_rounding(const Step& step, double share, const Evaluation& there) const {
  const double root = std::sqrt(epsilon<T>);
  return share * step.sizes.length <= 8 * root * now_.sizes.reach ||
         std::abs(there.value - now_.evaluation.value) <= 1024 * epsilon<T> * now_.evaluation.magnitude;
}

template <class T>
double Newton<T>::slope_at(const ArrayHandle& x, const Step& step) {
  const auto [evaluation, gradient] = energy_.gradient(x);
  return evaluation.fault.empty() ? vectors_.products(vectors_.long_vector_of(gradient), step.values).of_nodes : NAN;
}

/// A term may add the unknowns to much larger numbers, as displacements to positions, and then their own size says
/// nothing of the rounding. It shows as a gradient that follows the Hessian over many steps, in both directions, but
/// not over a small part of one. A kink, or a narrow peak of stiffness, fails one of those tests.
template <class T>
bool Newton<T>::is_gradient_noise(const Iterate& from, const Step& step) {
  if (!convergence_.accepts_rounding() || from.sizes.violation > convergence_.allowed_violation(from.sizes))
    return false;
  if (step.sizes.is_damped() && step.sizes.stiffness == 0) return false;
  const double slope = step.slope + step.penalty;
  // The change of the slope, as a share of what the Hessian predicts.
  const auto response = [&](double share) {
    return (slope_at(vectors_.moved(from.x, share, step.values), step) - slope) / (-share * slope);
  };
  const auto is_ignored = [&](double share) { return std::abs(response(share)) < 0.5; };
  const auto is_followed = [&](double share) { return std::abs(response(share) - 1) < 0.5; };
  return is_ignored(1.0 / 32) && is_ignored(-1.0 / 32) && is_followed(1024) && is_followed(-1024);
}

template <class T>
auto Newton<T>::judge_progress(const Step& step, double share, const Iterate& before) -> std::optional<End> {
  skips_true_hessian_ = step.is_projected && share < 1;
  if (step.sizes.is_damped()) {
    const double relief = convergence_.is_force_rounding(step.sizes, before.sizes) ? 1000 : 10;
    damping_ = std::clamp(share < 1 ? damping_ / share : damping_ / relief, least_damping<T>, 1.0);
  }
  if (auto end = judge_drift(step, share, before)) return end;
  return judge_stall(step, before);
}

/// Ever longer steps that leave the gradient as it was are sliding down a plane.
template <class T>
auto Newton<T>::judge_drift(const Step& step, double share, const Iterate& before) -> std::optional<End> {
  const bool drifts =
      step.sizes.is_damped() && share == 1 && std::abs(now_.sizes.residual() / before.sizes.residual() - 1) < 0.1;
  drifting_iterations_ = drifts ? drifting_iterations_ + 1 : 0;
  if (drifting_iterations_ == 1) before_drift_ = before;
  if (drifting_iterations_ < patience) return std::nullopt;
  move_to(*before_drift_);
  return End{Status::singular, falls_without_end};
}

/// Rounding errors in stiff elements can hold the residual up while a soft part is still on its way. Its steps then add
/// up, and those that are only rounding error do not.
template <class T>
auto Newton<T>::judge_stall(const Step& step, const Iterate& before) -> std::optional<End> {
  const bool is_idle = is_at_rounding_ && now_.sizes.residual() >= least_residual_;
  least_residual_ = std::min(least_residual_, now_.sizes.residual());
  if (!is_idle) {
    stall_ = {};
    return std::nullopt;
  }
  if (stall_.iterations == 0) stall_.start = before.x;
  stall_.longest_step = std::max(stall_.longest_step, step.sizes.length);
  if (++stall_.iterations < patience) return std::nullopt;

  const Stall stall = std::exchange(stall_, {});
  const double moved = vectors_.distance(vectors_.long_vector_of(now_.x), vectors_.long_vector_of(stall.start));
  if (moved > 3 * stall.longest_step) return std::nullopt;
  return convergence_.accepts_stall(step.sizes.length, now_.sizes) ? End{} : End{Status::stagnated, is_at_its_limit};
}

template class Newton<float>;
template class Newton<double>;

}  // namespace lacuna::detail::energy
