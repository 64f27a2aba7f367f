#include "tape/steps/rule_step.hpp"

#include "core/fail.hpp"
#include "tape/backward_pass.hpp"
#include "tape/block_footprint.hpp"
#include "tape/data/erased_kernels.hpp"

namespace lacuna::detail {
namespace {

/// If a term is the first for a gradient, the gradient shares the term's memory, which is copied only on a write.
bool try_to_adopt(const Datum& target, const ArrayState& term) {
  ArrayState& gradient = *target.array;
  const bool fits = term.is_packed() && term.stride() == gradient.stride() && !term.is_borrowed() &&
                    std::ranges::equal(term.extents(), gradient.extents());
  if (!fits || gradient.derivative()->state() != Derivative::State::zero) return false;
  active_differentiation()->note({.name = "a rule", .target = {target.array}, .replaces_all = true});
  gradient.adopt(term.place());
  gradient.derivative()->prepare_write();
  active_differentiation()->note_written();
  return true;
}

class RuleStep final : public Step {
 public:
  RuleStep(TapeState& tape, Rule rule) : Step(std::string(rule.name)), output_(std::move(rule.output)) {
    outputs.push_back(key_of({output_}));
    takes_host_floats = true;
    for (Partial& partial : rule.partials) {
      inputs.push_back(key_of({partial.input}));
      edges.push_back({inputs.back(), outputs[0]});
      if (partial.input->has_gradient()) partials_.push_back(std::move(partial));
    }
    calls_the_user_ = rule.probe && !partials_.empty();
    if (calls_the_user_) keep_what_is_used(tape, rule.probe);
  }

  void reverse(BackwardPass& pass, bool is_on_path) override {
    if (!is_on_path || partials_.empty()) return;
    if (pass.settings().forward != nullptr) fail("{} has no second derivative", name);
    const ArrayHandle gradient(output_->gradient());
    if (pass.stands_for_zero({output_}) || gradient.get().derivative()->state() == Derivative::State::zero) return;
    for (const Partial& partial : partials_) {
      const ArrayHandle term = find_term(pass, partial, gradient);
      const Datum target = pass.ready_gradient({partial.input});
      if (!try_to_adopt(target, term.get())) add_to_derivative(target, {term.shared()});
    }
    if (!output_->is_token()) gradient.get().derivative()->clear();
  }

  void list_kept(std::vector<Kept>& kept) const override {
    if (calls_the_user_) kept.push_back({"the arrays that its functions use", used_.bytes()});
  }

  void count_shares(ShareCounts& shares) const override {
    ++shares[output_.get()];
    for (const Partial& partial : partials_) ++shares[partial.input.get()];
  }

 private:
  void keep_what_is_used(TapeState& tape, const std::function<void()>& probe) {
    BlockFootprint footprint(tape);
    {
      Rollback changes;
      Differentiation::run({.context = tape.context().get(), .observers = {&footprint, &changes}}, probe);
    }
    footprint.for_each([&](const Datum& datum, const BlockFootprint::Use&) {
      tape.meet({datum});
      if (datum.tree) tape.need(datum);
      if (datum.array && !is_token(datum)) used_.add(datum.array, datum.array->version(), /*with_tangent=*/false);
    });
  }

  ArrayHandle find_term(BackwardPass& pass, const Partial& partial, const ArrayHandle& gradient) const {
    if (!calls_the_user_) {
      const Unrecorded unrecorded;
      return partial.backward(gradient);
    }
    used_.restore([&](const Touch& touch) { pass.rollback().before(touch); });
    ArrayHandle term;
    Rollback changes(pass.rollback().exempt());
    Differentiation::run({.context = pass.settings().context, .observers = {&changes}},
                         [&] { term = partial.backward(gradient).get().constant(); });
    pass.roll_back(changes);
    return term;
  }

  std::shared_ptr<ArrayState> output_;
  std::vector<Partial> partials_;  // those whose inputs have gradients
  bool calls_the_user_ = false;
  Snapshot used_;
};

}  // namespace

std::unique_ptr<Step> make_rule_step(TapeState& tape, Rule rule) {
  return std::make_unique<RuleStep>(tape, std::move(rule));
}

}  // namespace lacuna::detail
