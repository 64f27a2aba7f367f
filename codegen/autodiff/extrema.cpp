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

/// The term times `weight`, except that tangents are multiplied by `weight_of_tangent`, both forward and backward.
Value weigh_one_sidedly(Builder& builder, Value term, Value weight, Value weight_of_tangent) {
  const Type type = builder.type(term);
  const auto times = [&](Value value, Value factor) { return builder.compute(Op::scale, {value, factor}); };
  Instruction weighed{Op::with_rule, {term}};
  const auto add_region = [&](int arguments, const std::function<Value(Value)>& of_last) {
    weighed.regions.push_back(builder.region(Op::with_rule, std::vector(arguments, type),
                                             [&](const Values& all) { return Values{of_last(all.back())}; }));
  };
  add_region(1, [&](Value input) { return times(input, weight); });
  add_region(3, [&](Value adjoint) {
    return builder.compute(Op::straight_through, {times(adjoint, weight), times(adjoint, weight_of_tangent)});
  });
  add_region(1, std::identity());
  return builder.add(std::move(weighed), {&type, 1})[0];
}

class Restater : public Rewriter {
 public:
  Restater(const Function& kernel, Bindings& bindings, const Activity& activity,
           const std::function<bool(int)>& has_derivative, Order order)
      : Rewriter(kernel),
        bindings_(bindings),
        activity_(activity),
        has_derivative_(has_derivative),
        memory_(builder_, bindings.signature()),
        rankings_(order == Order::first ? 1 : 2) {}

 private:
  /// For a reduction: the best key, and the share of the derivative for each term that has that key.
  struct Total {
    Value best;
    Value share;
  };

  /// For each cell of a field or an array: the best key, the share of a term with that key, and the old value's share.
  struct Shadows {
    Op combiner;
    int best;
    int share;
    int kept;
  };

  /// The terms are ranked by a *key*: their value in the first ranking, and the winners' tangent in the second.
  struct Ranking {
    std::map<std::int64_t, Total> totals;
    std::map<int, Shadows> shadows;
  };

  [[nodiscard]] const Signature& signature() const { return bindings_.signature(); }
  Value one_if_equal(Value a, Value b) { return Expression(builder_, a).equals(b).as(builder_.type(a)); }

  /// The key of a value in the second ranking, given its share in the first.
  Value second_key(Value value, Value share, Op combiner) {
    const Type type = builder_.type(value);
    return Expression(builder_, share)
        .equals(0)
        .select(builder_.constant(type, identity_of(combiner, type)), builder_.compute(Op::tangent_of, {value}));
  }

  Values keys_of(const Instruction& write, const Values& cell, Values terms, int rank) {
    const Values shares = rank > 0 ? shares_of(write, cell, terms, 0) : Values{};
    for (std::size_t index = 0; index < terms.size(); ++index) {
      terms[index] = rank > 0 ? second_key(terms[index], shares[index], write.attributes.combiner)
                              : stop_gradient(builder_, terms[index]);
    }
    return terms;
  }

  Values shares_of(const Instruction& write, const Values& cell, const Values& terms, int rank) {
    const Values keys = keys_of(write, cell, terms, rank);
    Values best;
    Values shares;
    if (write.op == Op::reduce) {
      const Total& total = rankings_[rank].totals.at(write.attributes.immediate);
      best = {total.best};
      shares = {total.share};
    } else {
      const Shadows& shadows = rankings_[rank].shadows.at(write.attributes.resource);
      best = memory_.load(shadows.best, cell);
      shares = memory_.load(shadows.share, cell);
    }
    for (std::size_t index = 0; index < keys.size(); ++index)
      shares[index] = builder_.compute(Op::scale, {one_if_equal(keys[index], best[index]), shares[index]});
    return shares;
  }

  /// `shares(rank)` gives the share of each value.
  Values weigh(Values values, const std::function<Values(int)>& shares) {
    const Values first = shares(0);
    const Values second = rankings_.size() > 1 ? shares(1) : Values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = second.empty() ? builder_.compute(Op::scale, {values[index], first[index]})
                                     : weigh_one_sidedly(builder_, values[index], first[index], second[index]);
    }
    return values;
  }

  Values weigh(const Instruction& write, const Values& cell, const Values& terms) {
    return weigh(terms, [&](int rank) { return shares_of(write, cell, terms, rank); });
  }

  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) return rewrite_loop(instruction);
    if (instruction.op == Op::reduce && is_restated(instruction)) {
      return builder_.add({Op::reduce,
                           weigh(instruction, {}, mapped(instruction.operands)),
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
    if (!is_restated(instruction)) return {};
    terms = weigh(instruction, coordinates, terms);
    for (Value& term : terms)
      term = builder_.compute(Op::straight_through, {builder_.real(builder_.type(term), -0.0), term});
    memory_.write(Op::atomic, {.resource = instruction.attributes.resource}, coordinates, terms);
    return {};
  }

  Values rewrite_loop(const Instruction& loop) {
    find_extrema(loop);
    const auto& [totals, shadows] = rankings_[0];
    if (!totals.empty() || !shadows.empty()) {
      refuse_rereads(loop);
      for (int rank = 0; rank < std::ssize(rankings_); ++rank) {
        find_best(loop, rank);
        count_ties(loop, rank);
        for (const auto& entry : shadows) share_with_old_values(entry.first, rank);
      }
      for (const auto& entry : shadows) weigh_old_values(entry.first);
    }
    Instruction restated{loop.op, mapped(loop.operands), loop.attributes};
    for (const auto& [index, total] : totals) restated.attributes.reductions[index] = Op::add;
    is_in_loop_ = true;
    restated.regions.push_back(
        builder_.region(loop.op, source_.types_of(loop.regions[0].arguments),
                        [&](const Values& cell) { return inline_region(loop.regions[0], cell); }));
    is_in_loop_ = false;
    Values results = builder_.add(std::move(restated), source_.types_of(loop.results));
    for (const auto& [index, total] : totals)
      results[index] = builder_.compute(Op::straight_through, {total.best, results[index]});
    return results;
  }

  void find_extrema(const Instruction& loop) {
    std::ranges::fill(rankings_, Ranking{});
    for (int index = 0; index < std::ssize(loop.results); ++index) {
      if (loop.attributes.reductions[index] == Op::add || !activity_(loop.results[index])) continue;
      for (Ranking& ranking : rankings_) ranking.totals[index] = {};
    }
    walk(loop, [&](const Instruction& atomic) {
      const int resource = atomic.attributes.resource;
      if (!passes::is_float_extremum(atomic, signature()) || !has_derivative_(resource) || is_restated(atomic)) return;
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
      const auto shadow = [&](Word background) { return bindings_.shadow(resource, element, background); };
      for (Ranking& ranking : rankings_)
        ranking.shadows[resource] = {combiner, shadow(identity_of(combiner, to_type(element.scalar))), shadow(0),
                                     shadow(0)};
    });
  }

  [[nodiscard]] bool is_restated(const Instruction& each) const {
    if (each.op == Op::reduce) return rankings_[0].totals.contains(each.attributes.immediate);
    return each.op == Op::atomic && rankings_[0].shadows.contains(each.attributes.resource);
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

  /// `visit` gets each restated instruction with its coordinates and the keys of its terms.
  Values probe(const Instruction& loop, ParallelLoop& copy, int rank,
               const std::function<void(const Instruction&, const Values&, Values)>& visit) {
    const auto hand_over = [&](const Instruction& instruction, const Values& operands) {
      if (!is_restated(instruction)) return;
      const int axes = instruction.op == Op::reduce ? 0 : signature()[instruction.attributes.resource].axes;
      const Values cell(operands.begin(), operands.begin() + axes);
      visit(instruction, cell, keys_of(instruction, cell, {operands.begin() + axes, operands.end()}, rank));
    };
    copy.attributes().passive = true;
    Probe body(source_, builder_, [&](Value value) { return mapped(value); }, hand_over);
    return copy.build([&](const Values& cell) { body.inline_region(loop.regions[0], cell); });
  }

  [[nodiscard]] int position_of(const Instruction& reduce) const {
    const auto& totals = rankings_[0].totals;
    return static_cast<int>(std::distance(totals.begin(), totals.find(reduce.attributes.immediate)));
  }

  void find_best(const Instruction& loop, int rank) {
    Ranking& ranking = rankings_[rank];
    ParallelLoop copy(builder_, loop, mapped(loop.operands));
    for (const auto& [index, total] : ranking.totals)
      copy.add_result(loop.attributes.reductions[index], source_.type(loop.results[index]));
    const Values best = probe(loop, copy, rank, [&](const Instruction& each, const Values& cell, const Values& keys) {
      if (each.op == Op::reduce) return copy.reduce(position_of(each), keys[0]);
      const Shadows& shadows = ranking.shadows[each.attributes.resource];
      memory_.write(Op::atomic, {.resource = shadows.best, .combiner = shadows.combiner}, cell, keys);
    });
    for (auto next = best.begin(); auto& [index, total] : ranking.totals) total.best = *next++;
  }

  void count_ties(const Instruction& loop, int rank) {
    Ranking& ranking = rankings_[rank];
    ParallelLoop copy(builder_, loop, mapped(loop.operands));
    for (const auto& [index, total] : ranking.totals) copy.add_result(Op::add, builder_.type(total.best));
    const Values counts = probe(loop, copy, rank, [&](const Instruction& each, const Values& cell, Values keys) {
      if (each.op == Op::reduce)
        return copy.reduce(position_of(each), one_if_equal(keys[0], ranking.totals[each.attributes.immediate].best));
      const Shadows& shadows = ranking.shadows[each.attributes.resource];
      const Values best = memory_.load(shadows.best, cell);
      for (std::size_t index = 0; index < keys.size(); ++index) keys[index] = one_if_equal(keys[index], best[index]);
      memory_.write(Op::atomic, {.resource = shadows.share}, cell, keys);
    });
    for (auto next = counts.begin(); auto& [index, total] : ranking.totals) {
      total.share = builder_.compute(Op::divide, {builder_.real(builder_.type(*next), 1), *next});
      ++next;
    }
  }

  /// Converts the counts into shares, counting the old value as one more term.
  void share_with_old_values(int resource, int rank) {
    const Shadows& shadows = rankings_[rank].shadows[resource];
    ParallelLoop sharing(builder_, signature(), shadows.share);
    sharing.attributes().passive = true;
    sharing.build([&](const Values& cell) {
      Values kept = memory_.load(resource, cell);
      Values shares = memory_.load(shadows.share, cell);
      const Values best = memory_.load(shadows.best, cell);
      const Values kept_first = rank > 0 ? memory_.load(rankings_[0].shadows[resource].kept, cell) : Values{};
      for (std::size_t index = 0; index < kept.size(); ++index) {
        const Value key = rank > 0 ? second_key(kept[index], kept_first[index], shadows.combiner) : kept[index];
        const Value result = builder_.compute(shadows.combiner, {key, best[index]});
        const Expression old_wins(builder_, one_if_equal(key, result));
        const Expression terms_win(builder_, one_if_equal(best[index], result));
        const Value winners = (old_wins + terms_win * shares[index]).apply(Op::max, builder_.real(old_wins.type(), 1));
        kept[index] = old_wins.apply(Op::divide, winners);
        shares[index] = terms_win.apply(Op::divide, winners);
      }
      memory_.write(Op::store, {.resource = shadows.share}, cell, shares);
      memory_.write(Op::store, {.resource = shadows.kept}, cell, kept);
    });
  }

  void weigh_old_values(int resource) {
    ParallelLoop(builder_, signature(), rankings_[0].shadows[resource].kept).build([&](const Values& cell) {
      Values old = memory_.load(resource, cell);
      const Values weighed =
          weigh(old, [&](int rank) { return memory_.load(rankings_[rank].shadows[resource].kept, cell); });
      for (std::size_t index = 0; index < old.size(); ++index)
        old[index] = builder_.compute(Op::straight_through, {old[index], weighed[index]});
      memory_.write(Op::store, {.resource = resource, .passive = true}, cell, old);
    });
  }

  Bindings& bindings_;
  const Activity& activity_;
  const std::function<bool(int)>& has_derivative_;
  Memory memory_;

  // The state of the parallel loop that is being rewritten.
  bool is_in_loop_ = false;
  std::vector<Ranking> rankings_;
};

}  // namespace

Function restate_extrema(const Function& kernel, Bindings& bindings, const Activity& activity,
                         const std::function<bool(int)>& has_derivative, Order order) {
  Function restated = Restater(kernel, bindings, activity, has_derivative, order).run();
  passes::remove_dead_code(restated);
  return restated;
}

}  // namespace lacuna::detail::autodiff
