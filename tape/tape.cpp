#include <lacuna/tape/gradient_scope.hpp>
#include <lacuna/tape/tape.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "core/unrecorded_origins.hpp"
#include "snode/storage/changes.hpp"
#include "tape/backward_pass.hpp"
#include "tape/data/erased_kernels.hpp"
#include "tape/data/flattening.hpp"
#include "tape/forward_pass.hpp"
#include "tape/gradient_owners.hpp"
#include "tape/open_scopes.hpp"
#include "tape/tape_state.hpp"
#include "tape/touching_ties.hpp"

namespace lacuna {
namespace detail {
namespace {

/// Something to add to the gradient of `datum`.
struct Addend {
  Datum datum;
  PrivateCopy term;
};

void check_seed(const TapeState& tape, const Datum& output, const Datum& gradient) {
  require_same_context(*tape.context(), *context_of(output), "a tape and its seed");
  require_same_context(*tape.context(), *context_of(gradient), "a tape and its seed");
  if (!has_gradient(output)) fail("cannot run backward from {}, which is not differentiable", describe(output));
  if (output.array && !std::ranges::equal(output.array->extents(), gradient.array->extents())) {
    fail("{} cannot be the seed of {}, as their extents differ", describe(gradient), describe(output));
  }
  if (gradient.tree) require_whole(*gradient.tree, gradient.field);
  const auto node = tape.nodes().find(key_of(output));
  if (node == tape.nodes().end() || !node->second.is_written) {
    fail("cannot run backward from {}, which the recording did not write", describe(output));
  }
}

std::vector<Addend> copy_gradients(const TapeState& tape, bool with_tangents) {
  std::vector<Addend> copies;
  for (const auto& [key, node] : tape.nodes()) {
    if (!node.has_gradient || node.is_internal) continue;
    const Datum datum = node.datum.lock();
    const Datum gradient = gradient_of(datum);
    if (gradient.tree) require_whole(*gradient.tree, gradient.field);
    if (derivative_of(gradient)->state() != Derivative::State::zero)
      copies.push_back({datum, {gradient, with_tangents}});
  }
  return copies;
}

std::vector<std::shared_ptr<TreeStorage>> trees_of(const TapeState& tape) {
  std::vector<std::shared_ptr<TreeStorage>> trees;
  for (const auto& [key, node] : tape.nodes()) {
    if (std::shared_ptr<TreeStorage> tree = node.datum.lock().tree) trees.push_back(std::move(tree));
  }
  return trees;
}

/// If this throws, the data is unchanged and the tape's gradients are zero.
void run_pass(const TapeState& tape, const Differentiation::Settings& settings, std::span<const Addend> seeds,
              NonFiniteSearch* search, bool leans = false) {
  RangeWatch range;
  const auto run = [&] {
    BackwardPass pass(settings);
    pass.search = search;
    pass.range = &range;
    pass.leans = leans;
    for (const Addend& seed : seeds) pass.path.add(key_of(seed.datum));
    try {
      tape.claim_gradients(pass, /*keeps_them=*/false);
      pass.rank_parts.join(tape.ranks());
      tape.reverse(pass, [&] {
        for (const auto& [output, term] : seeds) pass.rank_parts.seed(output, term.datum);
        for (const auto& [output, term] : seeds) add_to_derivative(pass.ready_gradient(output), term.datum);
      });
      tape.latest_rank_parts = pass.rank_parts.finish(tape.nodes());
      pass.finish();
    } catch (...) {
      pass.abandon();
      throw;
    }
  };
  run();
  if (range.widen_if_needed(trees_of(tape))) run();
}

/// A solve that fails on a NaN has seldom produced the NaN, so the pass is repeated to find the step that did.
void run_pass_explaining(const TapeState& tape, const Differentiation::Settings& settings,
                         std::span<const Addend> seeds) {
  try {
    run_pass(tape, settings, seeds, nullptr);
  } catch (const NumericalError&) {
    NonFiniteSearch search;
    try {
      run_pass(tape, settings, seeds, &search);
    } catch (const NumericalError&) {
      if (search.diagnosis()) fail<NumericalError>("{}", *search.diagnosis());
      throw;
    }
  }
}

void run_pass_checking_ties(const TapeState& tape, const Differentiation::Settings& settings,
                            std::span<const Addend> seeds) {
  run_pass(tape, settings, seeds, nullptr, /*leans=*/true);
  const TouchingTies touching(tape);
  run_pass(tape, settings, seeds, nullptr);
  const std::optional<Datum> victim = touching.find_victim();
  if (!victim) return;
  BackwardPass clearing(settings);
  tape.claim_gradients(clearing, /*keeps_them=*/false);
  clearing.abandon();
  fail<NumericalError>(
      "the second derivative with respect to {} cannot be settled: one loop stores a value that just touches a kink in "
      "another, as a cosine of 1 does in clamp; compute the value and apply the min, max, abs or select in one loop",
      describe(*victim));
}

void run_backward(const TapeState& tape, const std::vector<std::pair<Datum, Datum>>& outputs_and_seeds,
                  const BackwardOptions& options, bool starts_from_gradient = false) {
  const Differentiation::Settings settings = Differentiation::inherit(*tape.context(), "Tape::backward");
  if (settings.tape != nullptr)
    fail("Tape::backward cannot be recorded; for second derivatives, call it inside forward_mode");
  const bool has_tangents = settings.forward != nullptr;
  if (has_tangents && settings.forward->serial() != tape.forward_serial()) {
    fail("Tape::backward inside forward_mode needs a recording from the same call, which has the tangents");
  }
  tape.require_usable();
  if (tape.context()->gpu()) tape.context()->gpu()->finish();

  const RepeatingATape repeating;
  Path path;
  std::vector<Addend> seeds;
  const bool continues = options.accumulate || starts_from_gradient;
  for (const auto& [output, gradient] : outputs_and_seeds) {
    check_seed(tape, output, gradient);
    seeds.push_back({output, {gradient, has_tangents}});
    path.add(key_of(output));
  }
  tape.check_path(path);

  // Existing gradients would be mistaken for seeds, so they are set aside and added afterwards.
  const std::vector<Addend> earlier = options.accumulate ? copy_gradients(tape, has_tangents) : std::vector<Addend>{};
  const auto add_earlier = [&] {
    const Differentiation scope({.context = settings.context, .forward = settings.forward});
    for (const auto& [datum, term] : earlier) add_to_derivative(gradient_of(datum), term.datum);
  };
  try {
    (has_tangents && settings.forward->has_met_ties ? run_pass_checking_ties : run_pass_explaining)(tape, settings,
                                                                                                    seeds);
  } catch (...) {
    add_earlier();
    throw;
  }
  add_earlier();
  // Under an observer, this pass is only part of a larger operation, such as check_gradients or a user's rule.
  if (settings.observers.empty()) tape.context()->service<GradientOwners>().take_over(tape, continues);
}

/// A scope of differentiation, under a watch on borrowed memory and on the numbers that solvers report.
class WatchedDifferentiation {
 public:
  explicit WatchedDifferentiation(Differentiation::Settings settings) {
    if (settings.borrowed == nullptr) settings.borrowed = &watch_;
    scope_.emplace(std::move(settings));
  }

  void finish() {
    Differentiation::evaluate_pending_arrays();
    scope_.reset();
  }

 private:
  ReportedNumbers reported_;
  BorrowedWatch watch_;
  std::optional<Differentiation> scope_;
};

class RecordingEffect final : public ScopeEffect {
 public:
  /// Once it is finished, `recording` moves to `destination`.
  RecordingEffect(std::unique_ptr<TapeState> recording, const Differentiation::Settings& outer,
                  std::unique_ptr<TapeState>& destination)
      : recording_(std::move(recording)), scope_(recording_->begin_recording(outer)), destination_(destination) {}

  void finish() override {
    scope_.finish();
    recording_->end_recording();
    destination_ = std::move(recording_);
  }

 private:
  std::unique_ptr<TapeState> recording_;
  WatchedDifferentiation scope_;
  std::unique_ptr<TapeState>& destination_;
};

class ForwardModeEffect final : public ScopeEffect {
 public:
  ForwardModeEffect(std::shared_ptr<ContextState> context, const Differentiation::Settings& outer)
      : context_(std::move(context)), seeds_(*context_), run_(*context_, seeds_), scope_(with_run(outer)) {}

  void finish() override {
    scope_.finish();
    run_.catch_up();
    seeds_.require_one("forward_mode");
  }

 private:
  Differentiation::Settings with_run(Differentiation::Settings settings) {
    settings.forward = &run_;
    return settings;
  }

  std::shared_ptr<ContextState> context_;
  TangentSeeds seeds_;
  ForwardRun run_;
  WatchedDifferentiation scope_;
};

}  // namespace
}  // namespace detail

Tape::Tape(Context& context, const TapeOptions& options)
    : context_(detail::Internals::of(context)), options_(options) {}
Tape::Tape(Tape&& other) noexcept = default;
Tape& Tape::operator=(Tape&& other) noexcept = default;
Tape::~Tape() = default;

GradientScope GradientScope::record(Tape& tape) {
  if (!tape.context_) detail::fail("a Tape was used after it was moved from");
  const auto settings = detail::Differentiation::inherit(*tape.context_, "Tape::record");
  if (settings.tape != nullptr) detail::fail("Tape::record was called inside a recording; recordings do not nest");
  tape.clear();
  auto state =
      std::make_unique<detail::TapeState>(tape.context_, tape.options_, tape.state_ ? tape.state_->lineage() : 0);
  return {"a recording",
          [&] { return std::make_unique<detail::RecordingEffect>(std::move(state), settings, tape.state_); }};
}

void Tape::record(const std::function<void()>& body) { GradientScope::record(*this).run(body); }

const detail::TapeState& Tape::recording(std::string_view operation) const {
  if (!state_ || !state_->is_recorded())
    detail::fail("{} needs a recording; call Tape::record first, and let it finish", operation);
  context_->require_alive(operation);
  return *state_;
}

void Tape::backward_from(const detail::ArrayHandle& loss, const BackwardOptions& options) {
  const detail::TapeState& tape = recording("Tape::backward");
  const detail::ArrayState& state = loss.get();
  const detail::ElementType type = state.element();
  if (state.layout().members.size() > 1 || type.components > 1 || !is_float(type.scalar)) {
    detail::fail("{} cannot be a loss, which is one float or double; for more numbers, pass a Seed", state.describe());
  }
  const auto one = std::make_shared<detail::ArrayState>(context_, type, std::span<const int>(), "");
  const detail::Word word = detail::float_word(detail::to_type(type.scalar), 1);
  one->write(0, 1, &word, 0);
  detail::run_backward(tape, {{{loss.shared()}, {one}}}, options);
}

void Tape::backward(const std::vector<Seed>& seeds, const BackwardOptions& options) {
  std::vector<std::pair<detail::Datum, detail::Datum>> pairs;
  bool starts_from_gradient = false;
  for (const Seed& seed : seeds) {
    const auto& [output, gradient] = detail::Internals::of(seed);
    pairs.emplace_back(detail::owner_of(output), detail::seed_of_owner(output, gradient));
    starts_from_gradient |= role_of(detail::owner_of(gradient)) == detail::Role::gradient;
  }
  detail::run_backward(recording("Tape::backward"), pairs, options, starts_from_gradient);
}

void Tape::forward() {
  const detail::TapeState& tape = recording("Tape::forward");
  const auto settings = detail::Differentiation::inherit(*context_, "Tape::forward");
  if (settings.tape != nullptr || settings.forward != nullptr)
    detail::fail("Tape::forward cannot be recorded, nor run in forward mode; call it before or after");
  detail::ForwardPass pass(tape);
  const detail::TangentSeeds seeds(*context_);
  seeds.require_one("Tape::forward");
  pass.run();
}

void Tape::clear() {
  if (state_) state_ = std::make_unique<detail::TapeState>(context_, options_, state_->lineage());
}

void clear_gradients(Context& context) {
  detail::require_host("clear_gradients");
  detail::Differentiation::evaluate_pending_arrays();
  for (const auto& gradient :
       detail::Internals::of(context)->service<detail::Derivatives>().all(detail::Role::gradient))
    gradient->clear();
}

GradientScope GradientScope::forward_mode(Context& context) {
  const std::shared_ptr<detail::ContextState>& state = detail::Internals::of(context);
  const auto settings = detail::Differentiation::inherit(*state, "forward_mode");
  if (settings.tape != nullptr)
    detail::fail("forward_mode cannot be recorded; for second derivatives, record inside it");
  return {"forward_mode", [&] { return std::make_unique<detail::ForwardModeEffect>(state, settings); }};
}

void forward_mode(Context& context, const std::function<void()>& body) {
  GradientScope::forward_mode(context).run(body);
}

}  // namespace lacuna
