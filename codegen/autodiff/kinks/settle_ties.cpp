#include "codegen/autodiff/kinks/settle_ties.hpp"

#include <cmath>
#include <optional>

#include "codegen/autodiff/forwarder.hpp"
#include "codegen/autodiff/kinks/edge_roots.hpp"
#include "codegen/autodiff/kinks/flatten_branches.hpp"
#include "codegen/autodiff/kinks/group_terms.hpp"
#include "codegen/autodiff/kinks/merge_additions.hpp"
#include "codegen/autodiff/kinks/tie_judge.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/passes/dead_code.hpp"
#include "codegen/passes/rules.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// A number between -1 and 1 with no pattern, which depends only on these integers.
Value generic_number(Builder& builder, std::int64_t seed, const Values& integers) {
  Expression hash(builder, builder.constant(Type::u64, seed + 1));
  const auto mix = [&] {
    for (const std::uint64_t odd : {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9}) {
      hash = hash * builder.constant(Type::u64, odd);
      hash = hash ^ (hash >> 31);
    }
  };
  mix();
  for (const Value integer : integers) {
    hash = hash + builder.cast(Type::u64, integer);
    mix();
  }
  return (hash >> 32).as(Type::i32).as(Type::f64) * builder.real(Type::f64, 0x1p-31);
}

/// A `with_rule`, differentiated twice. The function takes the operands' curvatures, their slopes twice, their values,
/// and the captures. It yields the results' values, their slopes twice, and their curvatures.
Function jets_of_rule(const Extracted& rule, int operands) {
  const auto differentiate = [](const Function& function, int inputs) {
    const Values& given = function.body.arguments;
    Builder builder(Builder::Mode::optimizing,
                    function.types_of(joined(Values(given.begin(), given.begin() + inputs), given)));
    const Values all = builder.arguments();
    return builder.finish(forward_derivatives(function, inputs, builder, {all.begin() + inputs, all.end()},
                                              {all.begin(), all.begin() + inputs}, Order::first));
  };
  return passes::remove_rules(differentiate(differentiate(rule.function, operands), 2 * operands));
}

class Settler : public passes::CompanionRewriter {
 public:
  Settler(const Kinks& kinks, Builder& builder, Settling settling)
      : CompanionRewriter(kinks.function, builder),
        kinks_(kinks),
        settling_(settling),
        places_(kinks, builder, settling),
        shadows_(kinks.function.types.size()),
        quotients_(kinks, builder),
        judge_(kinks, builder, settling, quotients_) {}

  Values run(const Values& arguments, const Values& identities) {
    for (std::size_t index = 0; index < identities.size(); ++index)
      add_input(source_.body.arguments[index], arguments[index], generic_number(builder_, 0, {identities[index]}));
    return inline_region(source_.body, arguments);
  }

 private:
  Expression number(double value) { return {builder_, builder_.real(Type::f64, value)}; }
  Expression expression(Value value) { return {builder_, value}; }
  JetArithmetic at(Place place) { return places_.at(place); }

  Values rewrite(const Instruction& instruction) override {
    if (is_in_rule_) return copy(instruction);
    if (carries_values(instruction.op)) return copy_with_companions(instruction);
    if (instruction.op == Op::with_rule) return rewrite_with_rule(instruction);
    if (info(instruction.op).effect == Effect::none) return {rewrite_arithmetic(instruction)};
    return add_inputs(instruction, copy(instruction));
  }

  /// Treats the results as independent inputs. Two loads of one element move in the same direction.
  Values add_inputs(const Instruction& instruction, Values results) {
    const bool is_load = instruction.op == Op::load;
    for (int index = 0; index < std::ssize(results); ++index) {
      const Value result = instruction.results[index];
      if (!kinks_.active(result)) continue;
      const Values element = joined({builder_.constant(Type::i32, index)}, mapped(instruction.operands));
      const Value direction = is_load ? generic_number(builder_, instruction.attributes.resource, element)
                                      : generic_number(builder_, -2 - result.id, {});
      add_input(result, results[index], direction);
    }
    return results;
  }

  void add_input(Value input, Value value, Value generic) {
    Expression direction = expression(generic);
    if (settling_ == Settling::second_along_tangent) {
      // A little of the generic direction breaks the ties that the tangent leaves.
      const Expression tangent = expression(builder_.compute(Op::tangent_of, {value})).as(Type::f64);
      direction = tangent + direction * (tangent * Value(number(0x1p-30)) + Value(number(0x1p-60)));
    }
    Shadow shadow = constant_shadow(value);
    for (const Place place : all_places) {
      Jet& jet = shadow.jets[place];
      jet = at(place).input(value, place == behind ? direction * Value(number(-1)) : direction);
      // Bounds that are out of proportion to the slopes give `into_domain` a second direction.
      if (places_.has_edges) jet.slope_bound = (number(1) + jet.slope_bound) * jet.slope_bound;
    }
    quotients_.add_input(input, value, direction);
    shadow.piece = builder_.compute(Op::straight_through, {shadow.jets[ahead].point, builder_.cast(Type::f64, value)});
    shadows_[input.id] = shadow;
  }

  Shadow constant_shadow(Value value) {
    const Jet jet = at(ahead).constant(value);
    return {{jet, jet, jet}, jet.point, builder_.constant(Type::boolean, 0)};
  }

  Shadow shadow_of(Value value) { return shadows_[value.id].value_or(constant_shadow(mapped(value))); }

  Value rewrite_arithmetic(const Instruction& instruction) {
    const Value value = copy(instruction)[0];
    const Value result = instruction.result();
    if (!kinks_.moving(result)) return value;
    Shadow shadow;
    Expression follows_tie = expression(builder_.constant(Type::boolean, 0));
    std::array<std::vector<Jet>, all_places.size()> operands;
    std::vector<Shadow> shadows;
    Values pieces;
    for (const Value operand : instruction.operands) {
      const Shadow& own = shadows.emplace_back(shadow_of(operand));
      for (const Place place : all_places) operands[place].push_back(own.jets[place]);
      pieces.push_back(own.piece);
      follows_tie = follows_tie | own.follows_tie;
    }
    if (places_.has_edges && kinks_.edge_roots.contains(&instruction) &&
        (instruction.op == Op::sqrt || instruction.op == Op::pow)) {
      const Value ties = is_tie(builder_, instruction.op, mapped(instruction.operands));
      for (const Place place : all_places) operands[place][0] = at(place).into_domain(operands[place][0], ties);
      pieces[0] = builder_.compute(Op::straight_through, {operands[ahead][0].point, pieces[0]});
    }
    for (const Place place : all_places)
      shadow.jets[place] = at(place).apply(instruction.op, source_.type(result), operands[place]);
    if (is_float(source_.type(result)) && is_float(source_.type(instruction.operands.back()))) {
      quotients_.follow(instruction, mapped(instruction.operands), [&](int side) {
        const Place place = side == 0 ? ahead : behind;
        return at(place).weights(instruction.op, operands[place]);
      });
    }
    if (kinks_.contains(instruction)) {
      Values values;
      for (const Jet& operand : operands[ahead]) values.push_back(operand.value);
      follows_tie = follows_tie | is_tie(builder_, instruction.op, values);
    }
    shadow.follows_tie = follows_tie;
    shadow.piece = shadow.jets[ahead].point;
    if (kinks_.active(result))
      shadow.piece =
          builder_.compute(Op::straight_through, {shadow.piece, on_piece(instruction.op, operands[ahead], pieces)});
    if (source_.type(result) == Type::boolean) {
      Values slopes;
      for (const Jet& operand : operands[ahead]) slopes.push_back(operand.slope);
      shadow.piece = gap_of(instruction.op, operands[ahead], pieces);
      shadow.jets[ahead].slope = gap_of(instruction.op, operands[ahead], slopes);
    }
    shadows_[result.id] = shadow;
    // The second operand of a straight_through is settled already, and only its value shows whether it jumps.
    if (!kinks_.active(result) || !kinks_.downstream(result) || instruction.op == Op::straight_through) return value;
    return judge_.with_settled_derivative({instruction, mapped(instruction.operands), shadows, value, shadow});
  }

  Value gap_of(Op op, std::span<const Jet> operands, const Values& numbers) {
    if (is_comparison(op))
      return expression(operands[0].value)
          .equals(operands[1].value)
          .select(expression(numbers[0]) - numbers[1], number(0));
    Value total;
    for (const Value each : numbers) total = sum(builder_, total, each);
    return total;
  }

  /// The operation, as it is on the chosen piece.
  Value on_piece(Op op, std::span<const Jet> operands, const Values& pieces) {
    if (!JetArithmetic::picks_operand(op)) return builder_.compute(op, pieces);
    const Values weights = at(ahead).weights(op, operands);
    Value total;
    for (std::size_t index = 0; index < pieces.size(); ++index)
      total = sum(builder_, total, builder_.compute(Op::scale, {weights[index], pieces[index]}));
    return total;
  }

  Values companions_of(Value value, Value result) override {
    if (!kinks_.moving(result)) return {};
    Shadow shadow = shadow_of(value);
    Values carried;
    for (const Value* member : shadow.members()) carried.push_back(*member);
    return is_float(source_.type(result)) ? joined(carried, quotients_.companions_of(value, mapped(value))) : carried;
  }

  void set_companions(Value value, Value result, Values::const_iterator& next) override {
    if (!kinks_.moving(result)) return;
    for (Value* member : shadows_[value.id].emplace().members()) *member = *next++;
    if (is_float(source_.type(result))) quotients_.set_companions(value, next);
  }

  /// The results' jets come from the rule. Their derivatives are the rule's own, as the operands are already settled.
  Values rewrite_with_rule(const Instruction& instruction) {
    is_in_rule_ = true;
    Values results = copy(instruction);
    is_in_rule_ = false;
    if (!kinks_.active.any_of(instruction.operands)) return results;
    const bool has_loop = any_instruction(instruction.regions[1], [](const auto& each) { return is_loop(each.op); });
    if (has_loop) return add_inputs(instruction, results);  // forward mode cannot use such a rule

    const Values moving = kinks_.active.among(instruction.operands);
    const Extracted rule = extract(source_, {moving, {instruction}, instruction.results});
    const Function jets = jets_of_rule(rule, static_cast<int>(moving.size()));
    for (std::size_t index = 0; index < results.size(); ++index) {
      Shadow& shadow = shadows_[instruction.results[index].id].emplace(constant_shadow(results[index]));
      shadow.piece = builder_.cast(Type::f64, results[index]);
    }
    for (const Place place : all_places) {
      const auto of_operands = [&](Value Jet::* member) {
        Values values;
        for (const Value each : moving)
          values.push_back(builder_.cast(source_.type(each), shadow_of(each).jets[place].*member));
        return values;
      };
      const Values slopes = of_operands(&Jet::slope);
      Values arguments = joined(joined(joined(of_operands(&Jet::curvature), slopes), slopes), of_operands(&Jet::value));
      const Values all = inline_function(jets, builder_, joined(std::move(arguments), mapped(rule.captures)));
      for (std::size_t index = 0; index < results.size(); ++index) {
        const Value slope = builder_.cast(Type::f64, all[results.size() + index]);
        // A decomposition has no curvature where its values repeat, and its slopes are enough to break ties.
        const Expression curvature = expression(all[3 * results.size() + index]).as(Type::f64);
        const Expression is_finite = expression(builder_.compute(Op::abs, {curvature})) < Value(number(INFINITY));
        shadows_[instruction.results[index].id]->jets[place] =
            at(place).with_derivatives(results[index], slope, is_finite.select(curvature, number(0)));
      }
    }
    return results;
  }

  const Kinks& kinks_;
  Settling settling_;
  Places places_;
  std::vector<std::optional<Shadow>> shadows_;  // none for a constant
  GuardedQuotients quotients_;
  TieJudge judge_;
  bool is_in_rule_ = false;
};

}  // namespace

Function settle_ties(const Function& function, const Inputs& inputs, Settling settling) {
  Function flat = merge_additions(flatten_branches(function, inputs));
  if (settling == Settling::first_derivative) flat = restate_edges(flat, inputs);
  if (settling != Settling::hessian) flat = group_terms(flat, inputs);
  passes::remove_dead_code(flat);
  std::vector<Type> types = flat.types_of(flat.body.arguments);
  types.resize(types.size() + inputs.arguments, Type::i32);
  Builder builder(Builder::Mode::optimizing, types);
  const Values all = builder.arguments();
  const auto identities = all.end() - inputs.arguments;
  const Kinks kinks(flat, inputs);
  Function settled =
      builder.finish(Settler(kinks, builder, settling).run({all.begin(), identities}, {identities, all.end()}));
  passes::remove_dead_code(settled);
  return settled;
}

}  // namespace lacuna::detail::autodiff
