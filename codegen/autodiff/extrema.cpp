#include "codegen/autodiff/extrema.hpp"

#include "codegen/autodiff/hazards.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/autodiff/replayer.hpp"
#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/passes/contention.hpp"
#include "codegen/passes/dead_code.hpp"
#include "core/fail.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// Replays a loop's body, and passes each reduction and atomic to a callback.
class Probe : public Replayer {
 public:
  using Visit = std::function<void(const Instruction&, const Values& operands)>;

  Probe(const Function& source, Builder& builder, Outer outer, Visit visit)
      : Replayer(source, builder, std::move(outer)), visit_(std::move(visit)) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::reduce || instruction.op == Op::atomic) visit_(instruction, mapped(instruction.operands));
    if (takes_turns(instruction.op)) return zeros(instruction.results);
    return instruction.op == Op::with_rule ? copy(instruction) : Replayer::rewrite(instruction);
  }

  Visit visit_;
};

class Restater : public Rewriter {
 public:
  Restater(const Function& kernel, Bindings& bindings, const Activity& activity,
           const std::function<bool(int)>& has_derivative)
      : Rewriter(kernel),
        bindings_(bindings),
        activity_(activity),
        has_derivative_(has_derivative),
        memory_(builder_, bindings.signature()) {}

 private:
  /// A reduction's extremum, and the share of the derivative for each term that attains it.
  struct Total {
    Value best;
    Value share;
  };

  /// For each cell of a field or an array: the best term, the share of a term that equals it, and the old value's
  /// share.
  struct Shadows {
    Op combiner;
    int best;
    int share;
    int kept;
  };

  [[nodiscard]] const Signature& signature() const { return bindings_.signature(); }
  Value one_if_equal(Value a, Value b) { return Expression(builder_, a).equals(b).as(builder_.type(a)); }
  Value share_of(Value term, Value best, Value share) {
    return builder_.compute(Op::scale, {term, builder_.compute(Op::scale, {one_if_equal(term, best), share})});
  }

  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) return rewrite_loop(instruction);
    if (instruction.op == Op::reduce && totals_.contains(instruction.attributes.immediate)) {
      const auto [best, share] = totals_[instruction.attributes.immediate];
      return builder_.add({Op::reduce,
                           {share_of(mapped(instruction.operands[0]), best, share)},
                           {.immediate = instruction.attributes.immediate}});
    }
    if (!passes::is_float_extremum(instruction, signature())) return copy(instruction);
    const Values coordinates = mapped(coordinates_of(instruction, signature()));
    Values terms = mapped(components_of(instruction, signature()));
    if (!is_in_loop_) {
      passes::update_in_place(builder_, signature(), instruction.attributes, coordinates, terms);
      return {};
    }
    copy(instruction);
    const auto shadows = shadows_.find(instruction.attributes.resource);
    if (shadows == shadows_.end()) return {};
    const Values best = memory_.load(shadows->second.best, coordinates);
    const Values shares = memory_.load(shadows->second.share, coordinates);
    for (std::size_t index = 0; index < terms.size(); ++index) {
      const Value nothing = builder_.real(builder_.type(terms[index]), -0.0);
      terms[index] =
          builder_.compute(Op::straight_through, {nothing, share_of(terms[index], best[index], shares[index])});
    }
    memory_.write(Op::atomic, {.resource = shadows->first}, coordinates, terms);
    return {};
  }

  Values rewrite_loop(const Instruction& loop) {
    find_extrema(loop);
    if (!totals_.empty() || !shadows_.empty()) {
      refuse_rereads(loop);
      find_best(loop);
      count_ties(loop);
      for (const auto& [resource, shadows] : shadows_) share_with_old_values(resource, shadows);
    }
    Instruction restated{loop.op, mapped(loop.operands), loop.attributes};
    for (const auto& [index, total] : totals_) restated.attributes.reductions[index] = Op::add;
    is_in_loop_ = true;
    restated.regions.push_back(
        builder_.region(loop.op, source_.types_of(loop.regions[0].arguments),
                        [&](const Values& cell) { return inline_region(loop.regions[0], cell); }));
    is_in_loop_ = false;
    Values results = builder_.add(std::move(restated), source_.types_of(loop.results));
    for (const auto& [index, total] : totals_)
      results[index] = builder_.compute(Op::straight_through, {total.best, results[index]});
    return results;
  }

  void find_extrema(const Instruction& loop) {
    totals_.clear();
    shadows_.clear();
    for (int index = 0; index < std::ssize(loop.results); ++index) {
      if (loop.attributes.reductions[index] != Op::add && activity_(loop.results[index])) totals_[index] = {};
    }
    walk(loop, [&](const Instruction& atomic) {
      const int resource = atomic.attributes.resource;
      if (!passes::is_float_extremum(atomic, signature()) || !has_derivative_(resource) || shadows_.contains(resource))
        return;
      const auto does_otherwise = [&](const Instruction& other) {
        return is_access(other.op) && other.attributes.resource == resource &&
               (other.op != Op::atomic || other.attributes.combiner != atomic.attributes.combiner);
      };
      if (any_instruction(loop, does_otherwise) || signature()[resource].axes == 0) {
        fail(
            "a loop that takes atomic minima or maxima in {} has no derivative if it does anything else with it; use a "
            "second loop",
            signature().describe(resource));
      }
      const ElementType element = signature()[resource].element;
      const Op combiner = atomic.attributes.combiner;
      shadows_[resource] = {combiner,
                            bindings_.shadow(resource, element, identity_of(combiner, to_type(element.scalar))),
                            bindings_.shadow(resource, element, 0), bindings_.shadow(resource, element, 0)};
    });
  }

  [[nodiscard]] bool is_restated(const Instruction& each) const {
    if (each.op == Op::reduce) return totals_.contains(each.attributes.immediate);
    return each.op == Op::atomic && shadows_.contains(each.attributes.resource);
  }

  /// The added loops perform none of the user's writes, so the terms must not depend on what the user's loop writes.
  void refuse_rereads(const Instruction& loop) const {
    const Hazards hazards = find_hazards(loop.regions[0], signature());
    for (const Instruction* read : hazards.rereads) {
      if (!affects(loop, *read, [&](const Instruction& each) { return is_restated(each); })) continue;
      fail(
          "a minimum or maximum over a loop has no derivative if its terms come from {}, which that loop writes; use a "
          "second loop",
          signature().describe(read->attributes.resource));
    }
  }

  /// Whether the read's results affect an instruction for which `picks` is true, as an operand or by deciding whether
  /// the instruction runs.
  static bool affects(const Instruction& loop, const Instruction& read,
                      const std::function<bool(const Instruction&)>& picks) {
    std::set<Value> reached(read.results.begin(), read.results.end());
    const auto is_reached = [&](Value value) { return reached.contains(value); };
    bool found = false;
    for (std::size_t before = 0; before != reached.size();) {
      before = reached.size();
      walk(loop.regions[0], [&](const Instruction& instruction) {
        const auto yields_one = [&](const Region& region) { return std::ranges::any_of(region.yields, is_reached); };
        if (std::ranges::none_of(instruction.operands, is_reached) &&
            std::ranges::none_of(instruction.regions, yields_one))
          return;
        reached.insert(instruction.results.begin(), instruction.results.end());
        found |= any_instruction(instruction, picks);
      });
    }
    return found;
  }

  /// `visit` gets each restated instruction with its coordinates and terms.
  Values probe(const Instruction& loop, ParallelLoop& copy,
               const std::function<void(const Instruction&, const Values&, Values)>& visit) {
    const auto hand_over = [&](const Instruction& instruction, const Values& operands) {
      if (!is_restated(instruction)) return;
      const int axes = instruction.op == Op::reduce ? 0 : signature()[instruction.attributes.resource].axes;
      Values terms(operands.begin() + axes, operands.end());
      for (Value& term : terms) term = stop_gradient(builder_, term);
      visit(instruction, {operands.begin(), operands.begin() + axes}, terms);
    };
    copy.attributes().passive = true;
    Probe body(source_, builder_, [&](Value value) { return mapped(value); }, hand_over);
    return copy.build([&](const Values& cell) { body.inline_region(loop.regions[0], cell); });
  }

  [[nodiscard]] int position_of(const Instruction& reduce) const {
    return static_cast<int>(std::distance(totals_.begin(), totals_.find(reduce.attributes.immediate)));
  }

  void find_best(const Instruction& loop) {
    ParallelLoop copy(builder_, loop, mapped(loop.operands));
    for (const auto& [index, total] : totals_)
      copy.add_result(loop.attributes.reductions[index], source_.type(loop.results[index]));
    const Values best = probe(loop, copy, [&](const Instruction& each, const Values& cell, const Values& terms) {
      if (each.op == Op::reduce) return copy.reduce(position_of(each), terms[0]);
      const Shadows& shadows = shadows_[each.attributes.resource];
      memory_.write(Op::atomic, {.resource = shadows.best, .combiner = shadows.combiner}, cell, terms);
    });
    for (auto next = best.begin(); auto& [index, total] : totals_) total.best = *next++;
  }

  void count_ties(const Instruction& loop) {
    ParallelLoop copy(builder_, loop, mapped(loop.operands));
    for (const auto& [index, total] : totals_) copy.add_result(Op::add, builder_.type(total.best));
    const Values counts = probe(loop, copy, [&](const Instruction& each, const Values& cell, Values terms) {
      if (each.op == Op::reduce)
        return copy.reduce(position_of(each), one_if_equal(terms[0], totals_[each.attributes.immediate].best));
      const Shadows& shadows = shadows_[each.attributes.resource];
      const Values best = memory_.load(shadows.best, cell);
      for (std::size_t index = 0; index < terms.size(); ++index) terms[index] = one_if_equal(terms[index], best[index]);
      memory_.write(Op::atomic, {.resource = shadows.share}, cell, terms);
    });
    for (auto next = counts.begin(); auto& [index, total] : totals_) {
      total.share = builder_.compute(Op::divide, {builder_.real(builder_.type(*next), 1), *next});
      ++next;
    }
  }

  /// Converts the counts into shares, counting the old value as one more term, and scales the old value's derivative by
  /// its share.
  void share_with_old_values(int resource, const Shadows& shadows) {
    ParallelLoop sharing(builder_, signature(), shadows.share);
    sharing.attributes().passive = true;
    sharing.build([&](const Values& cell) {
      Values kept = memory_.load(resource, cell);
      Values shares = memory_.load(shadows.share, cell);
      const Values best = memory_.load(shadows.best, cell);
      for (std::size_t index = 0; index < kept.size(); ++index) {
        const Value result = builder_.compute(shadows.combiner, {kept[index], best[index]});
        const Expression old_wins(builder_, one_if_equal(kept[index], result));
        const Expression terms_win(builder_, one_if_equal(best[index], result));
        const Value winners = (old_wins + terms_win * shares[index]).apply(Op::max, builder_.real(old_wins.type(), 1));
        kept[index] = old_wins.apply(Op::divide, winners);
        shares[index] = terms_win.apply(Op::divide, winners);
      }
      memory_.write(Op::store, {.resource = shadows.share}, cell, shares);
      memory_.write(Op::store, {.resource = shadows.kept}, cell, kept);
    });
    ParallelLoop(builder_, signature(), shadows.kept).build([&](const Values& cell) {
      Values old = memory_.load(resource, cell);
      const Values kept = memory_.load(shadows.kept, cell);
      for (std::size_t index = 0; index < old.size(); ++index) {
        old[index] = builder_.compute(Op::straight_through,
                                      {old[index], builder_.compute(Op::scale, {old[index], kept[index]})});
      }
      memory_.write(Op::store, {.resource = resource, .passive = true}, cell, old);
    });
  }

  Bindings& bindings_;
  const Activity& activity_;
  const std::function<bool(int)>& has_derivative_;
  Memory memory_;

  // The state of the parallel loop that is being rewritten.
  bool is_in_loop_ = false;
  std::map<std::int64_t, Total> totals_;
  std::map<int, Shadows> shadows_;
};

}  // namespace

Function restate_extrema(const Function& kernel, Bindings& bindings, const Activity& activity,
                         const std::function<bool(int)>& has_derivative) {
  Function restated = Restater(kernel, bindings, activity, has_derivative).run();
  passes::remove_dead_code(restated);
  return restated;
}

}  // namespace lacuna::detail::autodiff
