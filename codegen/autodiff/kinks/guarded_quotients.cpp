#include "codegen/autodiff/kinks/guarded_quotients.hpp"

#include <cmath>

#include "codegen/autodiff/kinks/jets.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/ir/expression.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// The selects that may guard a quotient whose slope cancellation hides from the jets. That of `v / v.norm()` cannot be
/// hidden, and series would take long to compile.
std::set<const Instruction*> find_guards(const Kinks& kinks) {
  const Function& function = kinks.function;
  const auto divides = [&](const Instruction& each) {
    return each.op == Op::pow || (each.op == Op::divide && kinks.moving(each.operands[1]));
  };
  const auto is_power_of_input = [&](Value value) {
    const Instruction* const product = kinks.definitions[value.id];
    return !kinks.is_linear(value) && product->op == Op::multiply && kinks.is_linear(product->operands[1]);
  };
  const auto can_cancel = [&](const Instruction& each) {
    if (info(each.op).effect != Effect::none || !kinks.moving(each.result())) return false;
    if (each.op == Op::divide) return is_power_of_input(each.operands[1]);
    const bool is_sum = each.op == Op::add || each.op == Op::subtract || each.op == Op::fma;
    if (!is_sum) return is_transcendental(each.op) && each.op != Op::hypot;
    return !kinks.is_linear(each.result()) && kinks.can_cross_zero(each.result());
  };
  const Activity divided(function, function.body, divides);
  const Activity canceled(function, function.body, can_cancel);
  std::set<const Instruction*> guards;
  walk(function.body, [&](const Instruction& each) {
    if (each.op == Op::select && kinks.downstream(each.operands[0]) && divided(each.result()) &&
        canceled(each.result()))
      guards.insert(&each);
  });
  return guards;
}

/// Whether the value vanishes, or the condition changes, wherever one number does.
bool has_one_gap(Value value, const Kinks& kinks) {
  if (kinks.is_linear(value)) return true;
  const Instruction& definition = *kinks.definitions[value.id];
  const Op op = definition.op;
  if (op == Op::hypot || op == Op::max || op == Op::bit_and || op == Op::bit_or) return false;
  if (op == Op::add || op == Op::fma) return kinks.can_cross_zero(value);
  const bool passes_on =
      is_comparison(op) || op == Op::bit_not || op == Op::sqrt || op == Op::abs || op == Op::multiply;
  return !passes_on || std::ranges::all_of(definition.operands, [&](Value each) { return has_one_gap(each, kinks); });
}

}  // namespace

GuardedQuotients::GuardedQuotients(const Kinks& kinks, Builder& builder)
    : kinks_(kinks), builder_(builder), guards_(find_guards(kinks)), fractions_(kinks.function.types.size()) {}

Fraction GuardedQuotients::fraction_of(Value value, Value copy, int side) {
  if (!fractions_[value.id][side].top.empty()) return fractions_[value.id][side];
  const bool is_number = is_float(builder_.type(copy));
  Series series(SeriesArithmetic::length, builder_.real(Type::f64, is_number && kinks_.active(value) ? NAN : 0));
  series[0] = stop_gradient(builder_, builder_.cast(Type::f64, copy));
  return {series};
}

void GuardedQuotients::add_input(Value value, Value copy, Value direction) {
  if (guards_.empty()) return;
  SeriesArithmetic series(builder_, builder_.type(copy));
  fractions_[value.id] = {Fraction{series.line(copy, direction)},
                          Fraction{series.line(copy, builder_.compute(Op::negate, {direction}))}};
}

void GuardedQuotients::follow(const Instruction& instruction, const Values& operands,
                              const std::function<Values(int side)>& weights) {
  if (guards_.empty()) return;
  SeriesArithmetic series(builder_, kinks_.function.type(instruction.result()));
  for (int side = 0; side < sides; ++side) {
    std::vector<Fraction> own;
    own.reserve(operands.size());
    for (std::size_t index = 0; index < operands.size(); ++index)
      own.push_back(fraction_of(instruction.operands[index], operands[index], side));
    fractions_[instruction.result().id][side] = JetArithmetic::picks_operand(instruction.op)
                                                    ? Fraction{series.weighted_sum(weights(side), own)}
                                                    : series.apply(instruction.op, own);
  }
  Expression is_beyond(builder_, series.is_beyond_reach(fractions_[instruction.result().id][0]));
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const auto inherited = is_beyond_reach_.find(instruction.operands[index]);
    if (inherited == is_beyond_reach_.end()) continue;
    const Expression from_operand(builder_, inherited->second);
    is_beyond = is_beyond | (JetArithmetic::picks_operand(instruction.op)
                                 ? from_operand & !Expression(builder_, weights(0)[index]).equals(0)
                                 : from_operand);
  }
  is_beyond_reach_[instruction.result()] = is_beyond;
}

Values GuardedQuotients::companions_of(Value value, Value copy) {
  Values carried;
  for (int side = 0; side < sides && !guards_.empty(); ++side) {
    const Series series = SeriesArithmetic(builder_, builder_.type(copy)).resolve(fraction_of(value, copy, side));
    carried = joined(std::move(carried), series);
  }
  return carried;
}

void GuardedQuotients::set_companions(Value value, Values::const_iterator& next) {
  for (int side = 0; side < sides && !guards_.empty(); ++side, next += SeriesArithmetic::length)
    fractions_[value.id][side] = {{next, next + SeriesArithmetic::length}};
}

Value GuardedQuotients::missing_slope(const Instruction& select, const Values& operands) {
  const Value zero = builder_.real(Type::f64, 0);
  if (!guards_.contains(&select)) return zero;
  const Type type = builder_.type(operands[1]);
  const Expression condition(builder_, operands[0]);
  const auto size_of = [&](Value value) { return Expression(builder_, builder_.compute(Op::abs, {value})); };
  const auto are_alike = [&](Value a, Value b) {
    const Value noise = size_of(b) * builder_.real(Type::f64, 16 * relative_noise(type));
    return size_of(Expression(builder_, a) - b).apply(Op::less_equal, noise);
  };
  const auto replacement = [&](int power) {
    const auto of = [&](int operand) {
      return SeriesArithmetic(builder_, type)
          .resolve(fraction_of(select.operands[operand], operands[operand], 0))[power];
    };
    return Value(condition.select(of(1), of(2)));
  };
  const Series& ahead = fractions_[select.result().id][0].top;
  const Series& behind = fractions_[select.result().id][1].top;
  const Expression is_smooth = are_alike(ahead[0], replacement(0)) & are_alike(behind[0], replacement(0)) &
                               are_alike(ahead[1], builder_.compute(Op::negate, {behind[1]}));
  const Value missing = Expression(builder_, ahead[1]) - replacement(1);
  const Expression is_missing =
      is_smooth & !are_alike(ahead[1], replacement(1)) & (size_of(missing) < builder_.real(Type::f64, INFINITY));
  return is_missing.select(has_one_gap(select.operands[0], kinks_) ? missing : builder_.real(Type::f64, NAN), zero);
}

Value GuardedQuotients::is_beyond_reach(const Instruction& select) {
  return guards_.contains(&select) ? is_beyond_reach_.at(select.result()) : builder_.constant(Type::boolean, 0);
}

}  // namespace lacuna::detail::autodiff
