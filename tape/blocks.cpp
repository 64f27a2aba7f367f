#include <ranges>

#include <lacuna/tape/blocks.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "core/unrecorded_origins.hpp"
#include "tape/backward_pass.hpp"
#include "tape/block_footprint.hpp"
#include "tape/forward_run.hpp"

namespace lacuna {
namespace detail {
namespace {

void refuse_matrix(std::string_view block, const Datum& datum) {
  if (!is_token(datum) || !has_gradient(datum)) return;
  fail("{} uses {}, whose derivative its rule cannot reach; make that inside the block, or in no_grad", block,
       describe(datum));
}

class CustomStep final : public Step {
 public:
  CustomStep(TapeState& tape, const std::string& name, std::function<void()> backward)
      : Step(fmt::format("custom gradient '{}'", name)), footprint(tape), tape_(tape), backward_(std::move(backward)) {
    takes_host_floats = true;
  }

  void keep_results() {
    footprint.finish(*this);
    for (const DatumKey input : inputs) {
      for (const DatumKey output : outputs) edges.push_back({input, output});
    }
    footprint.for_each([&](const Datum& datum, const BlockFootprint::Use&) {
      if (datum.tree) tape_.need(datum);
      if (datum.array) results_.add(datum.array, datum.array->version(), /*with_tangent=*/false);
    });
  }

  void reverse(BackwardPass& pass, bool is_on_path) override {
    if (!is_on_path) return;
    if (!backward_) fail("{} has no backward rule", name);
    if (pass.settings().forward != nullptr) fail("{} has no second derivative", name);
    results_.restore([&](const Touch& touch) { pass.rollback().before(touch); });
    Guard guard(*this);
    footprint.for_each([&](const Datum& datum, const BlockFootprint::Use& use) {
      refuse_matrix(name, datum);
      guard.allowed.insert(key_of(datum));
      if (datum.tree) guard.allowed.insert(key_of({{}, datum.tree}));
      if (!has_gradient(datum)) return;
      const Datum gradient = pass.ready_gradient(datum);
      guard.allowed.insert(key_of(gradient));
      if (use.stores && derivative_of(gradient)->state() != Derivative::State::zero)
        guard.owed[key_of(gradient)] = describe(datum);
    });

    Rollback changes(pass.rollback().exempt());
    Differentiation::run({.context = pass.settings().context, .observers = {&guard, &changes}}, backward_);
    pass.roll_back(changes);
    if (guard.owed.empty()) return;
    fail("{}: the block stores to {}, so the backward rule must zero its gradient there", name,
         guard.owed.begin()->second);
  }

  void list_kept(std::vector<Kept>& kept) const override {
    kept.push_back({"the arrays that it used", results_.bytes()});
  }

  BlockFootprint footprint;

 private:
  /// Enforces the contract of the user's backward rule.
  struct Guard final : Observer {
    explicit Guard(const CustomStep& step) : step(step) {}

    void before(const Touch& touch) override {
      const DatumKey key = key_of(touch.datum);
      if (!touch.reads && touch.change == Change::none && role_of(touch.datum) == Role::gradient) return;
      if (touch.change != Change::none) owed.erase(key);
      const auto node = step.tape_.nodes().find(key);
      const bool may_be_stale =
          touch.reads && key.serial != 0 && node != step.tape_.nodes().end() && node->second.is_written;
      if (allowed.contains(key) || !(may_be_stale || role_of(touch.datum) == Role::gradient))
        return (void)allowed.insert(key);
      fail("{}: the backward rule uses {}, which the tape did not keep, as the block made no use of it", step.name,
           describe(touch.datum));
    }

    const CustomStep& step;
    std::set<DatumKey> allowed;
    std::map<DatumKey, std::string> owed;  ///< the gradients that the rule has yet to write
  };

  TapeState& tape_;
  std::function<void()> backward_;
  Snapshot results_;
};

/// Watches a block with custom rules for the effects that those rules cannot account for.
struct BlockWatch final : Observer {
  BlockWatch(std::string name, const ForwardRun* run, bool is_recorded)
      : name(std::move(name)), run(run), is_recorded(is_recorded) {}

  void before(const Touch& touch) override {
    const Datum& datum = touch.datum;
    if (is_recorded && touch.deactivates &&
        std::ranges::count(datum.tree->structure().fields, Role::gradient, &FieldInfo::role) > 0) {
      fail(
          "{} deactivates cells of a differentiable field, whose gradients its rule cannot drop; do that before or "
          "after the block",
          name);
    }
    if (datum.array) arrays.try_emplace(key_of(datum), datum.array);
    if (run == nullptr) return;
    refuse_matrix(name, datum);
    meets_seeds |= run->is_active(datum);
    if (touch.reads) inputs.try_emplace(key_of(datum), datum);
    if (touch.change != Change::none) outputs.try_emplace(key_of(datum), datum);
  }

  static std::vector<Datum> list(const std::map<DatumKey, Datum>& data) {
    const auto values = std::views::values(data);
    return {values.begin(), values.end()};
  }

  /// The rules see all the data that the block used, and account for whatever the host did to that data in the block.
  void tell_outer_scope(const Differentiation::Settings& outer) const {
    for (const auto& [key, weak] : arrays) {
      const std::shared_ptr<ArrayState> array = weak.lock();
      if (!array) continue;
      if (outer.borrowed != nullptr && !outer.is_repeated) outer.borrowed->excuse(*array);
      for (Observer* observer : outer.observers) observer->before({.datum = {array}, .is_needed = true});
    }
  }

  std::string name;
  const ForwardRun* run;
  bool is_recorded;
  bool meets_seeds = false;
  std::map<DatumKey, std::weak_ptr<ArrayState>> arrays;
  std::map<DatumKey, Datum> inputs;
  std::map<DatumKey, Datum> outputs;
};

/// Another thread may be differentiating, and a later recording may use the matrices that the body makes.
void run_in_bare_no_grad(const std::function<void()>& body) {
  const bool was_so = std::exchange(is_in_bare_no_grad(), true);
  try {
    body();
  } catch (...) {
    is_in_bare_no_grad() = was_so;
    throw;
  }
  is_in_bare_no_grad() = was_so;
}

}  // namespace
}  // namespace detail

using detail::Differentiation;

void no_grad(const std::function<void()>& body) {
  detail::require_host("no_grad");
  if (Differentiation::current() == nullptr) return detail::run_in_bare_no_grad(body);
  Differentiation::Settings settings = *Differentiation::current();
  settings.is_constant = true;
  Differentiation::run(std::move(settings), body);
}

void labeled(std::string label, const std::function<void()>& body) {
  const Differentiation::Settings* settings = Differentiation::current();
  if (settings == nullptr || settings->tape == nullptr) return body();
  Differentiation::evaluate_pending_arrays();
  settings->tape->record_labeled(std::move(label), [&] {
    body();
    Differentiation::evaluate_pending_arrays();
  });
}

void custom_gradient(std::string name, const std::function<void()>& body, CustomGradient rules) {
  detail::require_host("custom_gradient");
  if (Differentiation::current() == nullptr || Differentiation::current()->is_constant) return body();
  Differentiation::Settings settings = *Differentiation::current();
  detail::TapeState* const tape = std::exchange(settings.tape, nullptr);
  detail::ForwardRun* const forward = std::exchange(settings.forward, nullptr);
  detail::BlockWatch watch(fmt::format("custom gradient '{}'", name), forward, tape != nullptr);
  settings.observers.push_back(&watch);
  if (!settings.is_repeated) settings.borrowed = nullptr;
  Differentiation::evaluate_pending_arrays();
  const auto run = [&] { Differentiation::run(settings, body); };
  if (tape == nullptr) {
    run();
  } else {
    auto owned = std::make_unique<detail::CustomStep>(*tape, name, std::move(rules.backward));
    detail::CustomStep& step = *owned;
    settings.observers.push_back(&step.footprint);
    tape->record_block(std::move(owned), [&] {
      run();
      step.keep_results();
    });
  }
  watch.tell_outer_scope(*Differentiation::current());
  if (forward != nullptr) {
    std::vector<detail::Touch> writes;
    writes.reserve(watch.outputs.size());
    for (const auto& [key, output] : watch.outputs) writes.push_back({output, false, detail::Change::values});
    forward->check_inputs(watch.name, writes, /*takes_host_floats=*/true);
  }
  if (!watch.meets_seeds) return;
  if (!rules.tangent) detail::fail("custom gradient '{}' has no tangent rule, which forward mode needs", name);
  forward->follow_block(watch.name, detail::BlockWatch::list(watch.inputs), detail::BlockWatch::list(watch.outputs));
  Differentiation::run({settings.context}, rules.tangent);
}

}  // namespace lacuna
