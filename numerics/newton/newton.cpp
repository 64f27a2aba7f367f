#include "numerics/newton/newton.hpp"

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "numerics/newton/carry.hpp"
#include "numerics/newton/flat_saddle.hpp"

namespace lacuna::detail::energy {
namespace {

/// How often one step is computed again because `limit_step` has changed the energy.
constexpr int most_recomputations = 4;
constexpr int most_hidden_forces = 16;

}  // namespace

template <class T>
Newton<T>::Newton(EnergyState<T>& energy, const NewtonOptions& options)
    : energy_(energy),
      options_(options),
      vectors_(energy),
      convergence_(options, energy.constraints ? energy.constraints->matrix.norm(Norm::infinity) : 0),
      steps_(energy, options.projection, convergence_),
      line_search_(energy),
      headway_(energy),
      stragglers_(energy),
      now_{energy.unknowns().whole().get().constant(), vectors_.zeros()} {
  now_.start = vectors_.long_vector_of(now_.x);
}

template <class T>
MinimizeReport Newton<T>::run(const std::optional<ArrayHandle>& origin) {
  const ArrayHandle targets = now_.x;
  if (origin) move_to({*origin, now_.multipliers, now_.start});
  std::optional<End> end = evaluate();
  if (end) return {{0, NAN, NAN}, end->status, end->message};
  if (origin) end = carry_fixed_nodes(targets);
  if (end) {
    return {progress(), end->status,
            fmt::format("the fixed nodes did not reach their new places in {} iterations, as {}", iterations_,
                        end->message)};
  }
  convergence_.start_from(now_.sizes);
  while (!end) {
    end = convergence_.is_stationary(now_.sizes) ? End{} : iterate();
    if (end && end->status == Status::ok) end = follow_hidden_force();
    if (end && end->status == Status::ok && !convergence_.has_ended_early(now_.sizes)) end = leave_saddle();
  }
  if (end->status == Status::ok) return {progress()};
  const std::string wanted = options_.tolerance ? fmt::format(", and {:.2g} is wanted", *options_.tolerance) : "";
  return {progress(), end->status,
          fmt::format("{}: the residual is {:.2g} after {} iterations{}", end->message, now_.sizes.residual(),
                      iterations_, wanted)};
}

template <class T>
std::optional<End> Newton<T>::evaluate() {
  Trial<T> trial(energy_, now_);
  std::optional<End> failure = trial.complete();
  now_ = trial.point();
  return failure;
}

template <class T>
void Newton<T>::move_to(Iterate<T> iterate) {
  now_ = std::move(iterate);
  energy_.unknowns().assign(now_.x);
}

template <class T>
std::optional<End> Newton<T>::carry_fixed_nodes(const ArrayHandle& targets) {
  StepFinder<T> responses(energy_, Projection::always, convergence_);
  while (iterations_ < options_.max_iterations) {
    Shares shares{1, 1};
    const Either<Prediction> found = predict(energy_, responses, now_, targets, [&](const ArrayHandle& step) {
      shares = allowed_shares(step);
      return shares.least();
    });
    if (shares.of_caller == 0) return End::blocked(/*by_collision=*/false);
    if (const auto* failure = std::get_if<End>(&found)) return *failure;
    const auto& [x, has_arrived] = std::get<Prediction>(found);
    if (auto failure = take({energy_, {x, now_.multipliers, now_.start}})) return failure;
    if (has_arrived) return std::nullopt;
    if (auto failure = relax()) return failure;
    if (auto end = count_iteration()) return end;
  }
  return End::out_of_iterations();
}

template <class T>
std::optional<End> Newton<T>::relax() {
  const Either<Step> found = find_limited_step();
  if (const auto* failure = std::get_if<End>(&found)) return *failure;
  Either<Found> searched = line_search_.backtrack(now_, std::get<Step>(found));
  if (std::holds_alternative<End>(searched)) return std::nullopt;  // the next predictor may still get on
  return take(std::get<Found>(std::move(searched)).trial);
}

template <class T>
std::optional<End> Newton<T>::iterate() {
  if (iterations_ == options_.max_iterations) return end_at_last_iteration();
  const Either<Step> found = find_limited_step();
  if (const auto* failure = std::get_if<End>(&found)) return *failure;
  const Step& step = std::get<Step>(found);
  Either<Found> searched = line_search_.backtrack(now_, step);
  // The energy of stragglers can be lost in the rounding of the rest, where no line search sees it.
  const bool needs_no_search =
      stragglers_.are_known() && step.limit > 0 && convergence_.is_small(step.sizes, now_.sizes);
  if (const auto* failure = std::get_if<End>(&searched); failure != nullptr && !needs_no_search)
    return end_without_moving(step, *failure);

  if (std::holds_alternative<End>(searched)) searched = Found{step.limit, {energy_, now_, step.values, step.limit}};
  auto& [share, trial] = std::get<Found>(searched);
  const Iterate<T> before = now_;
  if (auto failure = take(std::move(trial))) return failure;
  const bool is_small = convergence_.is_small(step.sizes, before.sizes);
  const bool is_rounding = is_small && convergence_.is_rounding(step.sizes, before.sizes);
  if (!convergence_.is_rounding(step.sizes, before.sizes)) headway_.note(step);
  const bool has_only_begun = iterations_ == 0 && step.limit < 1 && !is_rounding;
  const bool is_last = is_small && !has_only_begun && convergence_.ends_with(step.sizes, before.sizes, now_.sizes);
  const bool may_overlook = is_last && !step.sizes.is_damped() && !convergence_.meets_step_tolerance(step.sizes);
  if (may_overlook && stragglers_.remain(steps_.hessian(), now_.start, before, now_)) return count_iteration();
  stragglers_.forget();

  const double force = now_.sizes.force;
  const bool is_noise =
      !is_small && step.limit == 1 && force > before.sizes.force / 2 && is_gradient_noise(before, step);
  if (auto end = is_rounding ? std::nullopt : count_iteration()) return end;
  if ((is_last || is_noise) && now_.sizes.force <= 2 * force)
    return End{};  // unless the callback has upset the balance
  return convergence_.is_stationary(now_.sizes) ? std::nullopt : judge_progress(step, share, before);
}

template <class T>
std::optional<End> Newton<T>::take(Trial<T> trial) {
  std::optional<End> failure = trial.complete();
  if (!failure) move_to(trial.point());
  return failure;
}

template <class T>
std::optional<End> Newton<T>::count_iteration() {
  ++iterations_;
  if (!options_.progress) return std::nullopt;
  if (!call_host(options_.progress, progress()))
    return End{Status::stopped, "the progress callback stopped the search"};
  return evaluate();  // the callback may have changed the energy
}

/// Only the next step shows whether the last one arrived.
template <class T>
End Newton<T>::end_at_last_iteration() {
  Either<Step> found = steps_.find(now_, /*looks_ahead=*/false);
  Step* const step = std::get_if<Step>(&found);
  if (step != nullptr) consult_contact(*step);
  const bool has_arrived = step != nullptr && !stragglers_.are_known() &&
                           convergence_.is_small(step->sizes, now_.sizes) &&
                           (iterations_ > 0 || convergence_.is_rounding(step->sizes, now_.sizes));
  return has_arrived ? End{} : End::out_of_iterations();
}

/// The line search has failed, which is no fault if the step was all rounding error or too small to matter.
template <class T>
End Newton<T>::end_without_moving(const Step& step, End failure) {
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
std::optional<End> Newton<T>::follow_hidden_force() {
  const std::optional<SolvedSystem<T>> last = steps_.take_system();
  if (!last || !convergence_.accepts_rounding() || convergence_.has_ended_early(now_.sizes)) return End{};
  const bool is_inexact_at_rounding =
      energy_.solver->iterative() && vectors_.max_norm_of_nodes(last->solution) <= 1024 * epsilon<T> * now_.sizes.reach;
  if (last->damping == 0 && !is_inexact_at_rounding) return End{};

  const double negligible = convergence_.negligible_distance(now_.sizes);
  const auto found = find_hidden_force(energy_, now_.x, *last, negligible, now_.sizes.reach);
  if (!found) return End{};
  if (std::isinf(found->distance)) return found->ignores_stiff_elements ? End::too_stiff() : End::unbounded();
  if (iterations_ == options_.max_iterations) return End::out_of_iterations();
  if (++hidden_forces_ > most_hidden_forces) return End::too_stiff();
  Step step{found->step, {found->distance}, 0, 0};
  if (auto failure = limit(step)) return failure;
  if (step.limit == 0) return End::blocked(step.is_limited_by_collision);
  if (auto failure = take({energy_, now_, step.values, step.limit})) return failure;
  return start_afresh();
}

template <class T>
std::optional<End> Newton<T>::start_afresh() {
  convergence_.start_from(now_.sizes);
  headway_.forget();
  stragglers_.note_jump(vectors_.long_vector_of(now_.x));
  return count_iteration();
}

template <class T>
auto Newton<T>::find_way_down() -> Either<Step> {
  std::optional<Step> step;
  if (const auto curvature = steps_.is_convex() ? std::nullopt : Curvature<T>::unless_convex(energy_, now_.x)) {
    const std::optional<NegativeCurvature<T>> negative = curvature->negative();
    if (negative) step = line_search_.step_down(now_, *negative, options_.step_tolerance);
    if (step) return *step;
    if (negative && negative->is_strong) return options_.step_tolerance == 0 ? End::saddle() : End{};
    step = step_off_flat_saddle(energy_, now_, *curvature);
  }
  if (const Step* const last = headway_.creeping_step(); last != nullptr && !step)
    step = step_past_inflection(energy_, now_, *last);
  if (step && step->sizes.length > options_.step_tolerance) return *step;
  return End{};
}

template <class T>
std::optional<End> Newton<T>::leave_saddle() {
  Either<Step> found = find_way_down();
  Step* const step = std::get_if<Step>(&found);
  if (step == nullptr) return std::get<End>(found);
  if (options_.projection == Projection::never) return End::saddle();
  if (iterations_ == options_.max_iterations) return End::out_of_iterations();

  if (auto failure = limit(*step)) return failure;
  Either<Found> searched = line_search_.backtrack(now_, *step);
  if (std::holds_alternative<End>(searched)) return End::saddle();
  if (auto failure = take(std::get<Found>(std::move(searched)).trial)) return failure;
  return start_afresh();
}

/// A contact that `limit_step` adds may already push, and the step was then one for another energy.
template <class T>
auto Newton<T>::find_limited_step() -> Either<Step> {
  for (int recomputations = 0;; ++recomputations) {
    Either<Step> found = steps_.find(now_, /*looks_ahead=*/!is_limited());
    Step* const step = std::get_if<Step>(&found);
    if (step == nullptr || !is_limited()) return found;
    const Iterate<T> before = now_;
    if (auto failure = limit(*step)) return *failure;
    if (!options_.limit_step) return found;
    const bool is_stale = vectors_.distance(now_.residual, before.residual) > 1e-3 * before.sizes.force;
    if (!is_stale || recomputations == most_recomputations) return found;
    if (iterations_ == 0) convergence_.start_from(now_.sizes);
  }
}

template <class T>
auto Newton<T>::allowed_shares(const ArrayHandle& step) -> Shares {
  const ArrayHandle original = step.get().constant();  // whatever `limit_step` does to its argument
  const double share = options_.limit_step ? call_host(options_.limit_step, step) : 1;
  if (!(share >= 0)) fail("limit_step returned {}; it must give a share of the step, from 0 up", share);
  return {share, energy_.collisions ? energy_.collisions->safe_share(now_.x, original) : 1};
}

/// Slip matters only to a step that would end the search. Constraints may tie any node to a distant one.
template <class T>
void Newton<T>::consult_contact(Step& step) {
  if (!energy_.collisions) return;
  const ArrayHandle motion = vectors_.free_nodes_of(step.values);
  if (!energy_.constraints) {
    constexpr double far_smaller = 1.0 / 64;
    const double reach = energy_.collisions->reach_of_motion(now_.x, motion);
    step.sizes.is_overshadowed = reach < far_smaller * now_.sizes.reach;
    now_.sizes.reach = std::min(now_.sizes.reach, reach);
  }
  step.sizes.breaks_loose =
      convergence_.is_small(step.sizes, now_.sizes) && energy_.collisions->breaks_loose(now_.x, motion);
}

template <class T>
std::optional<End> Newton<T>::limit(Step& step) {
  if (!is_limited()) return std::nullopt;
  if (energy_.collisions) convergence_.set_resolution(energy_.collisions->resolution());
  const Shares shares = allowed_shares(vectors_.free_nodes_of(step.values));
  step.limit = shares.least();
  step.is_limited_by_collision = shares.of_contact < shares.of_caller;
  if (auto failure = options_.limit_step ? evaluate() : std::nullopt) return failure;
  consult_contact(step);
  return std::nullopt;
}

template <class T>
bool Newton<T>::is_gradient_noise(const Iterate<T>& from, const Step& step) {
  if (step.sizes.is_overshadowed) return false;
  return convergence_.accepts_rounding() && from.sizes.violation <= convergence_.allowed_violation(from.sizes) &&
         line_search_.is_gradient_noise(from, step);
}

template <class T>
std::optional<End> Newton<T>::judge_progress(const Step& step, double share, const Iterate<T>& before) {
  steps_.learn(step, share, before);
  if (std::optional<Iterate<T>> before_drift = headway_.find_drift(step, share, before, now_)) {
    move_to(std::move(*before_drift));
    return End::unbounded();
  }
  const bool is_at_rounding = line_search_.is_at_rounding() && !step.sizes.is_overshadowed;
  if (!headway_.has_stalled(step, is_at_rounding, before, now_)) return std::nullopt;
  return convergence_.accepts_stall(step.sizes.length, now_.sizes) ? End{} : End::stagnated();
}

template class Newton<float>;
template class Newton<double>;

}  // namespace lacuna::detail::energy
