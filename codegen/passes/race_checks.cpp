#include "codegen/passes/race_checks.hpp"

#include "codegen/ir/fault.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/pipeline.hpp"
#include "codegen/passes/race_rehearsal.hpp"
#include "codegen/passes/races.hpp"
#include "codegen/passes/rules.hpp"
#include "codegen/passes/share_loads.hpp"
#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

/// The parts of a stamp, from its lowest bit: a bit for each kind of access that was made, whether several iterations
/// came, the first of those, and the loop.
namespace stamp {
constexpr int kind_count = 7;
constexpr std::int64_t kinds = (1 << kind_count) - 1;
constexpr std::int64_t is_shared = 1 << kind_count;
constexpr int owner_shift = kind_count + 1;
constexpr int loop_shift = 64 - RaceNotes::loop_bits;
static_assert(loop_shift - owner_shift == 32);
}  // namespace stamp

class RaceChecker : public Rewriter {
 public:
  RaceChecker(const Function& kernel, const Resources& resources, RaceNotes& notes, bool may_rehearse)
      : Rewriter(kernel), resources_(resources), notes_(notes), may_rehearse_(may_rehearse) {}

 private:
  /// A resource that the current loop is checked on.
  struct Suspect {
    Expression may_race;  ///< known before the loop begins
    std::set<const Instruction*> accesses{};
    std::vector<AccessKind> kinds{};
  };

  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op) && instruction.attributes.is_checked) return rewrite_loop(instruction);
    const auto found = suspects_.find(instruction.attributes.resource);
    if (found != suspects_.end() && found->second.accesses.contains(&instruction)) {
      builder_.when(found->second.may_race, [&] { update_stamp(instruction, found->second); });
    }
    return copy(instruction);
  }

  Values rewrite_loop(const Instruction& loop) {
    const LoopAccesses accesses(source_, loop, resources_);
    for (const Conflict& conflict : find_conflicts(accesses)) {
      Suspect& suspect = suspects_.try_emplace(conflict.write->resource(), Suspect{boolean(false)}).first->second;
      suspect.may_race = suspect.may_race | may_meet(accesses.indices(), conflict);
      suspect.accesses.insert({conflict.write->instruction, conflict.other->instruction});
    }
    for (auto& [resource, suspect] : suspects_) {
      if (!stamps_.contains(resource)) stamps_[resource] = notes_.stamps(resource, checked_loops());
      if (may_rehearse_ && resources_[resource].array && resources_[resource].axes > 0)
        rehearse(accesses, resource, suspect);
    }
    Instruction checked{loop.op, mapped(loop.operands), loop.attributes};
    checked.attributes.is_checked = false;
    checked.regions.push_back(
        builder_.region(loop.op, source_.types_of(loop.regions[0].arguments), [&](const Values& cell) {
          owner_ = name_of_iteration(cell);
          return inline_region(loop.regions[0], cell);
        }));
    suspects_.clear();
    ++loops_done_;
    return builder_.add(std::move(checked), source_.types_of(loop.results));
  }

  void rehearse(const LoopAccesses& accesses, int array, Suspect& suspect) {
    const Rehearsal rehearsal(source_, accesses, suspect.accesses);
    if (!rehearsal.is_possible()) return;
    const auto outer = [&](Value value) { return mapped(value); };
    suspect.may_race = suspect.may_race & !rehearsal.build(builder_, outer, notes_.marks(array), suspect.may_race);
  }

  [[nodiscard]] int checked_loops() const {
    return static_cast<int>(
        std::ranges::count_if(source_.body.body, [](const auto& each) { return each.attributes.is_checked; }));
  }

  Expression boolean(bool value) { return {builder_, builder_.constant(Type::boolean, value ? 1 : 0)}; }

  Expression value_of(const IndexForm& invariant) {
    Expression sum(builder_, builder_.constant(Type::i32, 0));
    for (const auto& [monomial, coefficient] : invariant.terms()) {
      Expression term(builder_, builder_.constant(Type::i32, coefficient));
      for (const Value factor : monomial) term = term * mapped(factor);
      sum = sum + term;
    }
    return sum;
  }

  /// What the launch's numbers say of a conflict. Two indices never meet if they differ along an axis on which both are
  /// fixed. Nor do they if they turn out to be the same index, and that one never meets itself.
  Expression may_meet(const IndexAnalysis& indices, const Conflict& conflict) {
    const IndexAnalysis::Index a = conflict.write->index();
    const IndexAnalysis::Index b = conflict.other->index();
    Expression are_apart = boolean(false);
    Expression are_same_and_safe = boolean(indices.never_meet(a, a));
    for (std::size_t axis = 0; axis < a.size(); ++axis) {
      const IndexForm difference = indices.form_of(a[axis]) - indices.form_of(b[axis]);
      const Expression are_equal = indices.is_invariant(difference) ? value_of(difference).equals(0) : boolean(false);
      are_same_and_safe = are_same_and_safe & are_equal;
      if (indices.is_invariant(a[axis]) && indices.is_invariant(b[axis])) are_apart = are_apart | !are_equal;
    }
    return !(are_apart | are_same_and_safe);
  }

  /// 32 bits, which differ for all the iterations of a loop over one axis, and for all but the rarest pair otherwise.
  Expression name_of_iteration(const Values& coordinates) {
    constexpr std::int64_t odd_multiplier = 0x9e37'79b1;
    Expression name(builder_, builder_.constant(Type::u32, 0));
    for (const Value coordinate : coordinates) name = name * odd_multiplier + builder_.cast(Type::u32, coordinate);
    return name.as(Type::u64);
  }

  /// An access that conflicts even with its own kind counts as all kinds. So do those that no bit is left for.
  static std::int64_t kind_bits(const Instruction& access, Suspect& suspect) {
    const std::int64_t position = position_in(suspect.kinds, kind_of(access));
    return access.attributes.is_exclusive || position >= stamp::kind_count ? stamp::kinds : 1 << position;
  }

  void update_stamp(const Instruction& access, Suspect& suspect) {
    const int resource = access.attributes.resource;
    const RaceNotes::Stamps stamps = stamps_.at(resource);
    const Values index = mapped(std::span(access.operands).first(resources_[resource].axes));
    const Expression first_loop(builder_,
                                builder_.pure(Op::parameter, Type::u32, {}, {.immediate = stamps.first_loop}));
    const Expression loop = first_loop.as(Type::u64) + loops_done_;
    const Expression own = (loop << stamp::loop_shift) | (owner_ << stamp::owner_shift) | kind_bits(access, suspect);
    const auto merged_with = [&](Expression old) {
      const Expression is_same_owner = (old >> stamp::owner_shift).equals(own >> stamp::owner_shift);
      const Expression both = old | (own & stamp::kinds);
      return (old >> stamp::loop_shift).equals(loop).select(is_same_owner.select(both, both | stamp::is_shared), own);
    };

    // Outside an array the load and the swap both give 0, which ends the attempts.
    const Attributes place{
        .resource = stamps.resource, .combiner = Op::equal, .passive = !resources_[resource].is_in_tree()};
    const std::array word{Type::u64};
    const auto try_to_swap = [&](const Values& guess) {
      const Expression old(builder_, guess[0]);
      const Expression wanted = merged_with(old);
      const auto swap = [&] { return builder_.add({Op::fetch, joined(index, Values{wanted, old}), place}, word); };
      const Expression seen(builder_, builder_.if_(!wanted.equals(old), swap, [&] { return guess; })[0]);
      return Values{seen, !seen.equals(old)};
    };
    const Values first_guess = builder_.add({Op::load, index, {.resource = stamps.resource, .passive = true}}, word);
    const Expression now = merged_with({builder_, builder_.while_(first_guess, try_to_swap, std::identity())[0]});

    const Expression has_one_kind = (now & stamp::kinds & (now - 1)).equals(0);
    const Expression is_safe = (now & stamp::is_shared).equals(0) | has_one_kind;
    builder_.add(
        {Op::check, joined({is_safe}, index), {.immediate = static_cast<int>(FaultKind::race), .resource = resource}});
  }

  const Resources& resources_;
  RaceNotes& notes_;
  bool may_rehearse_;
  std::map<int, RaceNotes::Stamps> stamps_;
  int loops_done_ = 0;

  // Of the loop that is being rewritten.
  std::map<int, Suspect> suspects_;
  Expression owner_;
};

}  // namespace

bool has_checked_loop(const Function& kernel) {
  return std::ranges::any_of(kernel.body.body, [](const Instruction& each) { return each.attributes.is_checked; });
}

Function add_race_checks(const Function& kernel, const Resources& resources, RaceNotes& notes, bool may_rehearse) {
  const Function prepared = tidy(share_loads(remove_rules(kernel), resources), resources);
  return tidy(RaceChecker(prepared, resources, notes, may_rehearse).run(), resources);
}

}  // namespace lacuna::detail::passes
