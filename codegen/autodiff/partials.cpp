#include "codegen/autodiff/partials.hpp"

#include <cmath>
#include <numbers>

#include "codegen/ir/expression.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// Formulas in floats of one type.
class Real {
 public:
  Real(Builder& builder, Value value) : builder_(builder), value_(value) {}

  operator Value() const { return value_; }
  [[nodiscard]] Real number(double value) const { return {builder_, builder_.real(builder_.type(value_), value)}; }
  [[nodiscard]] Real apply(Op op) const { return {builder_, builder_.compute(op, {value_})}; }
  [[nodiscard]] Real apply(Op op, Value right) const { return {builder_, builder_.compute(op, {value_, right})}; }

  Real operator+(Value right) const { return apply(Op::add, right); }
  Real operator-(Value right) const { return apply(Op::subtract, right); }
  Real operator*(Value right) const { return apply(Op::multiply, right); }
  Real operator/(Value right) const { return apply(Op::divide, right); }
  Real operator-() const { return apply(Op::negate); }
  [[nodiscard]] Real reciprocal() const { return number(1) / value_; }

  [[nodiscard]] Real scale(Value right) const {
    const auto is_plain = [&](Value factor) {
      const std::optional<Word> word = builder_.constant_of(factor);
      return word && std::isnormal(float_value(builder_.type(factor), *word));
    };
    const Real product = apply(is_plain(value_) || is_plain(right) ? Op::multiply : Op::scale, right);
    if (!is_plain(value_) || !is_plain(right) || is_plain(product)) return product;
    // Folded, the product has left the range for good. A power is never folded, so `widen` can still see the factors.
    return apply(Op::pow, number(1)) * right;
  }

  /// Selects one of three numbers, according to whether this value is below, equal to or above `right`.
  [[nodiscard]] Real compare(Value right, double below, double equal, double above) const {
    const Value rest = builder_.compute(Op::select, {apply(Op::equal, right), number(equal), number(above)});
    return {builder_, builder_.compute(Op::select, {apply(Op::less, right), number(below), rest})};
  }
  [[nodiscard]] Real sign() const { return compare(number(0), -1, 0, 1); }

  [[nodiscard]] Value is_zero() const { return apply(Op::equal, number(0)); }
  [[nodiscard]] Value is_infinite() const { return apply(Op::abs).apply(Op::equal, number(INFINITY)); }
  [[nodiscard]] Real or_nan_if(Value condition) const {
    return {builder_, builder_.compute(Op::select, {condition, number(NAN), value_})};
  }

 private:
  Builder& builder_;
  Value value_;
};

/// If `value` is a sum of squares, the numbers that are squared; otherwise empty.
Values roots_of_squares(const Builder& builder, Value value) {
  if (const Values parts = builder.operands_if(Op::straight_through, value); !parts.empty())
    return roots_of_squares(builder, parts[0]);
  if (const Values factors = builder.operands_if(Op::multiply, value); !factors.empty())
    return factors[0] == factors[1] ? Values{factors[0]} : Values{};
  const Values terms = builder.operands_if(Op::add, value);
  // Eigen 5 adds a squared norm's imaginary part, which is zero.
  if (!terms.empty() && builder.constant_of(terms[1]) == Word{0}) return roots_of_squares(builder, terms[0]);
  const Values first = terms.empty() ? Values{} : roots_of_squares(builder, terms[1]);
  const Values second = first.empty() ? Values{} : roots_of_squares(builder, terms[0]);
  return second.empty() ? Values{} : joined(first, second);
}

/// The slope of `y = sqrt(x)`. The norm of a vector whose squares all underflow is constant, and not steep.
Real slope_of_sqrt(Builder& builder, Real x, Real y) {
  const Values coefficients = roots_of_squares(builder, x);
  if (coefficients.empty()) return x.number(0.5) / y;
  Expression is_null(builder, builder.constant(Type::boolean, 1));
  for (const Value coefficient : coefficients) is_null = is_null & Real(builder, coefficient).is_zero();
  const Expression has_underflowed = (!is_null) & y.is_zero();
  return x.number(0.5) / has_underflowed.select(x.number(INFINITY), y);
}

/// `term` over 1 + x^2, which divides twice by x where the square might overflow.
Real times_slope_of_atan(Builder& builder, Real x, Real term) {
  const Expression is_far(builder, x.number(0x1p40).apply(Op::less, x.apply(Op::abs)));
  const Real inverse = Real(builder, is_far.select(x, x.number(1) + x * x)).reciprocal();
  return term.scale(inverse).scale(is_far.select(inverse, x.number(1)));
}

/// dy/dx, where `y = op(x)`.
Real derivative(Op op, Real x, Real y) {
  const Real one = x.number(1);
  switch (op) {
    case Op::abs: return x.sign();
    case Op::cbrt: return (x.number(3) * y * y).reciprocal();
    case Op::sin: return x.apply(Op::cos);
    case Op::cos: return -x.apply(Op::sin);
    case Op::tan: return one + y * y;
    case Op::asin: return ((one - x) * (one + x)).apply(Op::sqrt).reciprocal();
    case Op::acos: return -derivative(Op::asin, x, y);
    case Op::sinh: return x.apply(Op::cosh);
    case Op::cosh: return x.apply(Op::sinh);
    case Op::tanh: return (x.apply(Op::cosh) * x.apply(Op::cosh)).reciprocal();  // 1 - y^2 would cancel
    case Op::asinh: return x.apply(Op::hypot, one).reciprocal();
    case Op::acosh: return ((x - one).apply(Op::sqrt) * (x + one).apply(Op::sqrt)).reciprocal();
    case Op::atanh: return ((one - x) * (one + x)).reciprocal();
    case Op::exp: return y;
    case Op::exp2: return y * x.number(std::numbers::ln2);
    case Op::expm1: return x.apply(Op::exp);
    case Op::log: return x.reciprocal();
    case Op::log2: return x.number(std::numbers::log2e) / x;
    case Op::log10: return x.number(std::numbers::log10e) / x;
    case Op::log1p: return (one + x).reciprocal();
    case Op::erf: return x.number(2 * std::numbers::inv_sqrtpi) * (-(x * x)).apply(Op::exp);
    default: bug(fmt::format("'{}' has no derivative", info(op).name));
  }
}

/// dy/da if `by_first`, and otherwise dy/db, where `y = op(a, b)`.
Real derivative(Op op, Real a, Real b, Real y, bool by_first) {
  const Real own = by_first ? a : b;
  const Real other = by_first ? b : a;
  switch (op) {
    case Op::multiply:
    case Op::scale:
    case Op::fma: return other;
    case Op::divide: return b.reciprocal();
    case Op::min: return own.compare(other, 1, 0.5, 0);
    case Op::max: return own.compare(other, 0, 0.5, 1);
    case Op::copysign: return a.sign() * a.number(1).apply(Op::copysign, b);
    // The number of whole divisors is found from the remainder, since a / b may round up to the next.
    case Op::fmod: return by_first ? a.number(1) : ((y - a) / b).apply(Op::round);
    case Op::hypot: return own.scale(y.reciprocal());
    case Op::pow: return by_first ? b.scale(a.apply(Op::pow, b - b.number(1))) : y.scale(a.apply(Op::log));
    case Op::atan2: {
      const Real inverse_length = a.apply(Op::hypot, b).reciprocal();
      return (by_first ? b : -a).scale(inverse_length).scale(inverse_length);
    }
    default: bug(fmt::format("'{}' has no derivative", info(op).name));
  }
}

}  // namespace

bool has_partial(Op op, int operand) {
  switch (op) {
    case Op::bit_cast:
    case Op::floor:
    case Op::ceil:
    case Op::round:
    case Op::trunc:
    case Op::tangent_of: return false;
    case Op::copysign: return operand == 0;
    case Op::select:
    case Op::straight_through: return operand > 0;
    default: return info(op).effect == Effect::none && !is_comparison(op);
  }
}

Value times_partial(Builder& builder, Op op, const Values& operands, Value result, int operand, Value term,
                    Order order) {
  const Real t(builder, term);
  if (op == Op::add || op == Op::straight_through || (op == Op::fma && operand == 2)) return term;
  if (op == Op::negate || op == Op::subtract) return op == Op::negate || operand == 1 ? -t : t;
  if (op == Op::cast)
    return builder.cast(builder.type(builder.type(term) == builder.type(result) ? operands[0] : result), term);
  if (op == Op::select) {
    return builder.compute(
        Op::select, operand == 1 ? Values{operands[0], term, t.number(0)} : Values{operands[0], t.number(0), term});
  }
  const Real a(builder, operands[0]);
  const Real y(builder, result);
  // The slope -y / b can underflow where its product with the tangent of b would not.
  if (op == Op::divide && operand == 1) return -t.scale(Real(builder, operands[1]).reciprocal()).scale(y);
  if (op == Op::atan) return times_slope_of_atan(builder, a, t);
  const Real slope = op == Op::sqrt         ? slope_of_sqrt(builder, a, y)
                     : operands.size() == 1 ? derivative(op, a, y)
                                            : derivative(op, a, {builder, operands[1]}, y, operand == 0);
  if (order == Order::first || !is_steep(op) || op == Op::atan2) return t.scale(slope);
  return t.scale(slope).or_nan_if(op == Op::hypot ? y.is_zero() : slope.is_infinite());
}

Value times_one_sided_partial(Builder& builder, Op op, const Values& operands, const Values& motion, int operand,
                              Value term) {
  const bool compares_two = op == Op::min || op == Op::max;
  const Expression first(builder, operands[0]);
  const Expression is_tie = compares_two ? first.equals(operands[1]) : first.equals(0);
  Values moved = operands;
  for (std::size_t index = 0; index < (compares_two ? 2 : 1); ++index)
    moved[index] = is_tie.select(motion[index], operands[index]);
  return times_partial(builder, op, moved, moved[0], operand, term);
}

Value scale_in_motion(Builder& builder, const Values& factors, const Values& tangents) {
  const Real first(builder, factors[0]);
  const Real second(builder, factors[1]);
  Expression moves(builder, builder.constant(Type::boolean, 0));
  for (const Value tangent : tangents) moves = moves | !Expression(builder, Real(builder, tangent).is_zero());
  return first.apply(Op::scale, second).or_nan_if(moves & first.is_zero() & second.is_infinite());
}

Value sum(Builder& builder, Value left, Value right) {
  if (!left || builder.constant_of(left) == Word{0}) return right;
  if (!right || builder.constant_of(right) == Word{0}) return left;
  return builder.compute(Op::add, {left, right});
}

}  // namespace lacuna::detail::autodiff
