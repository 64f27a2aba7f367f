#include "codegen/passes/race_checks.hpp"

#include "codegen/analysis/contests.hpp"
#include "codegen/analysis/races.hpp"
#include "codegen/ir/position_in.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/race_rehearsal.hpp"
#include "codegen/passes/race_stamps.hpp"
#include "codegen/passes/rules.hpp"
#include "codegen/passes/share_loads.hpp"
#include "codegen/passes/tidy.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class RaceChecker : public Rewriter {
 public:
  RaceChecker(const Function& kernel, const Signature& signature, RaceNotes& notes, bool may_rehearse)
      : Rewriter(kernel), signature_(signature), notes_(notes), may_rehearse_(may_rehearse) {}

 private:
  using Subject = RaceNotes::Subject;
  using Accesses = std::set<const Instruction*>;

  /// A resource that the current loop is checked on.
  struct Suspect {
    Expression may_race;  ///< known before the loop begins
    Accesses accesses{};
    std::vector<AccessKind> kinds{};
  };

  /// A store that has to win a contest. The first of an entry makes the claim, and the others follow that.
  struct Contestant {
    int resource;
    Expression may_meet;  ///< known before the loop begins
    const Instruction* first;
    Value has_won{};
  };

  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op) && instruction.attributes.is_checked) return rewrite_loop(instruction);
    if (!is_access(instruction.op)) return copy(instruction);
    const auto found = suspects_.find(instruction.attributes.resource);
    if (found != suspects_.end() && found->second.accesses.contains(&instruction)) {
      builder_.when(found->second.may_race, [&] { stamp_element(instruction, found->second); });
    }
    for (const auto& [node, accesses] : asked_nodes_) {
      if (accesses.contains(&instruction)) stamp_activity(instruction, node);
    }
    if (!contestants_.contains(&instruction)) return copy(instruction);
    builder_.when(compete(instruction), [&] { copy(instruction); });
    return {};
  }

  Values rewrite_loop(const Instruction& loop) {
    const LoopAccesses accesses(source_, loop, signature_);
    find_suspects(accesses);
    // A tape checks loops that were declared independent too, but only for what would spoil a gradient.
    if (!loop.attributes.independent) {
      for (const Contest& contest : find_contests(accesses)) {
        if (!loop.attributes.in_order) prepare(accesses, contest);
      }
      for (const auto& [write, question] : find_activity_conflicts(accesses))
        asked_nodes_[question->resource()].insert({write->instruction, question->instruction});
    }
    const Expression needs_stamps = may_need_stamps();
    const bool has_two_versions = !builder_.constant_of(needs_stamps) && is_worth_two_versions(loop);
    const Values bounds = mapped(loop.operands);
    const Values stamped_bounds = has_two_versions ? bounds_if(builder_, needs_stamps, bounds) : bounds;
    const Values plain_bounds = has_two_versions ? bounds_if(builder_, !needs_stamps, bounds) : Values{};

    Values results = add_version(loop, stamped_bounds);
    suspects_.clear();
    contestants_.clear();
    asked_nodes_.clear();
    if (has_two_versions) {
      const Values plain_results = add_version(loop, plain_bounds);
      for (std::size_t index = 0; index < results.size(); ++index)
        results[index] = needs_stamps.select(results[index], plain_results[index]);
    }
    ++loops_done_;
    return results;
  }

  /// The loop, with stamps for the suspects and the contestants that there are now.
  Values add_version(const Instruction& loop, const Values& bounds) {
    Instruction version{loop.op, bounds, loop.attributes};
    version.attributes.is_checked = false;
    version.regions.push_back(
        builder_.region(loop.op, source_.types_of(loop.regions[0].arguments), [&](const Values& cell) {
          stamper_.emplace(builder_, signature_, loops_done_, cell);
          return inline_region(loop.regions[0], cell);
        }));
    return builder_.add(std::move(version), source_.types_of(loop.results));
  }

  Expression may_need_stamps() {
    Expression any = boolean(!asked_nodes_.empty());
    for (const auto& [resource, suspect] : suspects_) any = any | suspect.may_race;
    // The order of these must not follow their addresses, or the code would differ from run to run.
    std::set<Value> may_meet;
    for (const auto& [store, contestant] : contestants_) may_meet.insert(contestant.may_meet);
    for (const Value each : may_meet) any = any | each;
    return any;
  }

  /// Even stamps that are skipped keep a short body from its widest gangs and its unchecked interior. A long body would
  /// gain little, and take twice as long to compile.
  [[nodiscard]] bool is_worth_two_versions(const Instruction& loop) const {
    constexpr int most_instructions = 200;
    int instructions = 0;
    walk(loop, [&](const Instruction&) { ++instructions; });
    return may_rehearse_ && loop.op == Op::parallel_for && instructions <= most_instructions;
  }

  void find_suspects(const LoopAccesses& accesses) {
    for (const Conflict& conflict : find_conflicts(accesses)) {
      Suspect& suspect = suspects_.try_emplace(conflict.write->resource(), Suspect{boolean(false)}).first->second;
      suspect.may_race = suspect.may_race | may_meet(accesses.indices(), conflict);
      suspect.accesses.insert({conflict.write->instruction, conflict.other->instruction});
    }
    for (auto& [resource, suspect] : suspects_)
      suspect.may_race = rehearse(accesses, resource, suspect.accesses, suspect.may_race);
  }

  void prepare(const LoopAccesses& accesses, const Contest& contest) {
    Accesses firsts;
    for (const Contest::Entry& entry : contest.entries) firsts.insert(entry[0]->instruction);
    const Expression may_meet = rehearse(accesses, contest.resource, firsts, boolean(true));
    for (const Contest::Entry& entry : contest.entries) {
      for (const MemoryAccess* store : entry)
        contestants_[store->instruction] = {contest.resource, may_meet, entry[0]->instruction};
    }
  }

  /// Gives whether the accesses may still meet.
  Expression rehearse(const LoopAccesses& loop, int resource, const Accesses& accesses, Expression may_meet) {
    if (!may_rehearse_ || signature_[resource].axes == 0) return may_meet;
    const Rehearsal rehearsal(source_, loop, accesses);
    if (!rehearsal.is_possible()) return may_meet;
    if (!marks_.contains(resource)) marks_[resource] = notes_.marks(resource);
    const auto outer = [&](Value value) { return mapped(value); };
    return may_meet & !rehearsal.build(builder_, outer, marks_[resource], may_meet);
  }

  RaceNotes::Stamps stamps(int resource, Subject subject) {
    const std::pair key(resource, subject);
    if (!stamps_.contains(key)) stamps_[key] = notes_.stamps(resource, subject, checked_loops());
    return stamps_[key];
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

  Values index_of(const Instruction& access) {
    return mapped(std::span(access.operands).first(signature_[access.attributes.resource].axes));
  }

  void require(Value is_safe, int resource, const Values& index) {
    builder_.add(
        {Op::check, joined({is_safe}, index), {.immediate = static_cast<int>(FaultKind::race), .resource = resource}});
  }

  /// An access that conflicts even with its own kind counts as all kinds. So do those that no bit is left for.
  void stamp_element(const Instruction& access, Suspect& suspect) {
    const std::int64_t position = position_in(suspect.kinds, kind_of(access));
    const bool is_all = access.attributes.is_exclusive || position >= Stamper::kind_count;
    const int resource = access.attributes.resource;
    const Values index = index_of(access);
    require(stamper_->update(stamps(resource, Subject::uses), index, is_all ? Stamper::all_kinds : 1 << position),
            resource, index);
  }

  /// A write changes no answer if its cell was active when the loop began. Whoever activates a cell stamps it first.
  void stamp_activity(const Instruction& access, int asked) {
    constexpr std::int64_t question = 1;
    constexpr std::int64_t activation = 2;
    const RaceNotes::Stamps notes = stamps(asked, Subject::uses);
    const Values cell = deciding_cell(builder_, signature_, access.attributes.resource, index_of(access), asked);
    if (access.op == Op::is_active) return require(stamper_->update(notes, cell, question), asked, cell);
    const Expression is_active(builder_,
                               builder_.add({Op::is_active, cell, {.resource = asked}}, std::array{Type::boolean})[0]);
    builder_.when((!is_active) | stamper_->has_any(notes, cell, activation),
                  [&] { require(stamper_->update(notes, cell, activation), asked, cell); });
  }

  Value compete(const Instruction& store) {
    Contestant& first = contestants_.at(contestants_.at(&store).first);
    if (first.has_won) return first.has_won;
    const auto claim = [&] {
      return Values{stamper_->claim(stamps(first.resource, Subject::winners), index_of(store))};
    };
    return first.has_won = builder_.if_(first.may_meet, claim, [&] { return Values{boolean(true)}; })[0];
  }

  const Signature& signature_;
  RaceNotes& notes_;
  bool may_rehearse_;
  std::map<std::pair<int, Subject>, RaceNotes::Stamps> stamps_;
  std::map<int, RaceNotes::Marks> marks_;
  int loops_done_ = 0;

  // Of the loop that is being rewritten.
  std::map<int, Suspect> suspects_;
  std::map<const Instruction*, Contestant> contestants_;
  std::map<int, Accesses> asked_nodes_;  // each with its `is_active` and the writes that could change their answers
  std::optional<Stamper> stamper_;
};

}  // namespace

bool has_checked_loop(const Function& kernel) {
  return std::ranges::any_of(kernel.body.body, [](const Instruction& each) { return each.attributes.is_checked; });
}

Function add_race_checks(const Function& kernel, const Signature& signature, RaceNotes& notes, bool may_rehearse) {
  const Function prepared = tidy(share_loads(remove_rules(kernel), signature), signature);
  return tidy(RaceChecker(prepared, signature, notes, may_rehearse).run(), signature);
}

}  // namespace lacuna::detail::passes
