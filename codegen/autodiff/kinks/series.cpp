#include "codegen/autodiff/kinks/series.hpp"

#include <cmath>

#include "codegen/autodiff/kinks/kinks.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

bool SeriesArithmetic::is_constant(const Series& series) const {
  return std::all_of(series.begin() + 1, series.end(), [&](Value coefficient) { return is_zero(coefficient); });
}

Value SeriesArithmetic::times(Value a, Value b) {
  if (is_zero(a) || is_zero(b)) return number(0);
  return a == number(1) ? b : builder_.compute(Op::scale, {a, b});
}

Value SeriesArithmetic::total(const Values& terms) {
  Value result = number(0);
  Value size = number(0);
  for (const Value term : terms) {
    result = sum(builder_, result, term);
    size = sum(builder_, size, builder_.compute(Op::abs, {term}));
  }
  const Expression magnitude(builder_, builder_.compute(Op::abs, {result}));
  if (Value(magnitude) == size) return result;
  return (magnitude < Value(Expression(builder_, size) * number(relative_noise(type_)))).select(number(0), result);
}

Series SeriesArithmetic::line(Value value, Value slope) {
  Series series{builder_.cast(Type::f64, stop_gradient(builder_, value)), slope};
  series.resize(length, number(0));
  return series;
}

Series SeriesArithmetic::add(const Series& a, const Series& b, double sign) {
  Series result;
  for (std::size_t k = 0; k < a.size(); ++k) result.push_back(total({a[k], times(number(sign), b[k])}));
  return result;
}

/// An empty series is 1.
Series SeriesArithmetic::multiply(const Series& a, const Series& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  Series result;
  for (std::size_t k = 0; k < a.size(); ++k) {
    Values terms;
    for (std::size_t i = 0; i <= k; ++i) terms.push_back(times(a[i], b[k - i]));
    result.push_back(total(terms));
  }
  return result;
}

Series SeriesArithmetic::divide(const Series& a, const Series& b) {
  Series result;
  for (std::size_t k = 0; k < a.size(); ++k) {
    Values terms{a[k]};
    for (std::size_t i = 1; i <= k; ++i) terms.push_back(times(number(-1), times(b[i], result[k - i])));
    const Value rest = total(terms);
    result.push_back(k > 0 && is_zero(rest) ? rest : builder_.compute(Op::divide, {rest, b[0]}));
  }
  return result;
}

Series SeriesArithmetic::select(Value condition, const Series& a, const Series& b) {
  Series result;
  for (std::size_t k = 0; k < a.size(); ++k) result.push_back(Expression(builder_, condition).select(a[k], b[k]));
  return result;
}

Series SeriesArithmetic::without_first(const Series& series) {
  return joined({series.begin() + 1, series.end()}, Values{number(NAN)});
}

Series SeriesArithmetic::resolve(Fraction fraction) {
  auto& [top, bottom] = fraction;
  if (bottom.empty()) return top;
  for (std::size_t zeros = 0; zeros + 2 < length; ++zeros) {
    const Value share_a_zero = Expression(builder_, top[0]).equals(0) & Expression(builder_, bottom[0]).equals(0);
    top = select(share_a_zero, without_first(top), top);
    bottom = select(share_a_zero, without_first(bottom), bottom);
  }
  return divide(top, bottom);
}

Value SeriesArithmetic::is_beyond_reach(const Fraction& fraction) {
  Expression share_all(builder_, builder_.constant(Type::boolean, fraction.bottom.empty() ? 0 : 1));
  for (std::size_t k = 0; k + 1 < fraction.bottom.size(); ++k) {
    share_all = share_all & Expression(builder_, fraction.top[k]).equals(0) &
                Expression(builder_, fraction.bottom[k]).equals(0);
  }
  return share_all;
}

/// The root of t^2 g is t times the root of g.
Series SeriesArithmetic::root(const Series& series) {
  const Value has_double_zero = Expression(builder_, series[0]).equals(0) & Expression(builder_, series[1]).equals(0);
  const Series result = integrate(Op::sqrt, {select(has_double_zero, without_first(without_first(series)), series)});
  return select(has_double_zero, joined({number(0)}, std::span(result).first(length - 1)), result);
}

/// A negative power is a denominator.
Fraction SeriesArithmetic::power(const Series& base, Series exponent) {
  if (!is_constant(exponent)) return {integrate(Op::pow, {base, exponent})};
  const Value is_negative = Expression(builder_, exponent[0]) < number(0);
  exponent[0] = builder_.compute(Op::abs, {exponent[0]});
  const Series result = integrate(Op::pow, {base, exponent});
  const Series one = line(number(1), number(0));
  return {select(is_negative, one, result), select(is_negative, result, one)};
}

/// Evaluates the formula of partials.hpp on the series, which may be shorter than `length`.
Series SeriesArithmetic::partial(Op op, std::vector<Series> operands, int operand) {
  Builder local(Builder::Mode::optimizing, std::vector(operands.size(), Type::f64));
  const Values x = local.arguments();
  Function formula =
      local.finish({times_partial(local, op, x, local.compute(op, x), operand, local.real(Type::f64, 1))});
  passes::remove_dead_code(formula);
  const std::size_t terms = operands[0].size();
  std::vector<Series> values = std::move(operands);  // the arguments are the formula's first values
  values.resize(formula.types.size());
  for (const Instruction& each : formula.body.body) {
    std::vector<Series> own;
    for (const Value value : each.operands) own.push_back(values[value.id]);
    Series& result = values[each.result().id];
    result = own.empty() ? Series{builder_.constant(formula.type(each.result()), each.attributes.immediate)}
                         : apply_plain(each.op, own);
    result.resize(terms, number(0));
  }
  return values[formula.body.yields[0].id];
}

/// y' is the sum of each partial derivative times its operand's derivative, all of which have one term less.
Series SeriesArithmetic::integrate(Op op, const std::vector<Series>& operands) {
  Values constants;
  std::vector<Series> shorter;
  for (const Series& operand : operands) {
    constants.push_back(operand[0]);
    shorter.emplace_back(operand.begin(), operand.end() - 1);
  }
  Series result(operands[0].size(), number(0));
  for (int index = 0; index < std::ssize(operands); ++index) {
    if (!has_partial(op, index) || !is_float(builder_.type(constants[index])) || is_constant(operands[index])) continue;
    Series motion;
    for (std::size_t k = 1; k < result.size(); ++k)
      motion.push_back(times(number(static_cast<double>(k)), operands[index][k]));
    Series share = joined({number(0)}, multiply(partial(op, shorter, index), motion));
    for (std::size_t k = 2; k < share.size(); ++k) share[k] = times(number(1 / static_cast<double>(k)), share[k]);
    result = add(result, share);
  }
  result[0] = builder_.compute(op, constants);
  return result;
}

Series SeriesArithmetic::apply_plain(Op op, const std::vector<Series>& operands) {
  switch (op) {
    case Op::add: return add(operands[0], operands[1]);
    case Op::subtract: return add(operands[0], operands[1], -1);
    case Op::multiply:
    case Op::scale: return multiply(operands[0], operands[1]);
    case Op::divide: return divide(operands[0], operands[1]);
    case Op::select: return select(operands[0][0], operands[1], operands[2]);
    default: return integrate(op, operands);
  }
}

Fraction SeriesArithmetic::apply(Op op, std::span<const Fraction> operands) {
  const Fraction& a = operands.front();
  const Fraction& b = operands.back();
  switch (op) {
    case Op::negate: return {add(Series(length, number(0)), a.top, -1), a.bottom};
    case Op::add:
    case Op::subtract:
      if (a.bottom == b.bottom) return {apply_plain(op, {a.top, b.top}), a.bottom};
      return {apply_plain(op, {multiply(a.top, b.bottom), multiply(b.top, a.bottom)}), multiply(a.bottom, b.bottom)};
    case Op::multiply:
    case Op::scale: return {multiply(a.top, b.top), multiply(a.bottom, b.bottom)};
    case Op::fma: return apply(Op::add, std::array{apply(Op::multiply, operands.first(2)), b});
    case Op::divide:
      if (b.bottom.empty() && is_constant(b.top)) return {divide(a.top, b.top), a.bottom};
      return {multiply(a.top, b.bottom), multiply(a.bottom, b.top)};
    case Op::pow: return power(resolve(a), resolve(b));
    case Op::sqrt: return {root(resolve(a))};
    case Op::hypot: return {root(add(multiply(resolve(a), resolve(a)), multiply(resolve(b), resolve(b))))};
    default: {
      std::vector<Series> plain;
      for (const Fraction& operand : operands) plain.push_back(resolve(operand));
      return {integrate(op, plain)};
    }
  }
}

Series SeriesArithmetic::weighted_sum(const Values& weights, std::span<const Fraction> operands) {
  Series result(length, number(0));
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (!is_zero(weights[index]))
      result = add(result, multiply(line(weights[index], number(0)), resolve(operands[index])));
  }
  return result;
}

}  // namespace lacuna::detail::autodiff
