#include "codegen/autodiff/kinks/tie_judge.hpp"

#include <cmath>

#include "codegen/autodiff/kinks/edge_roots.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

/// Beside a root, a slope is still off its limit by the root of the distance, times some factor.
constexpr double root_of_far = 0x1p-50 * 0x1p20;

TieJudge::TieJudge(const Kinks& kinks, Builder& builder, Settling settling, GuardedQuotients& quotients)
    : kinks_(kinks),
      builder_(builder),
      settling_(settling),
      places_(kinks, builder, settling),
      bent_(places_.has_edges ? find_bent_values(kinks) : std::set<Value>{}),
      quotients_(quotients) {}

Value TieJudge::with_settled_derivative(const Operation& operation) {
  const Instruction& instruction = operation.source;
  const Value value = operation.result;
  const Shadow& shadow = operation.shadow;
  const Expression fixed = expression(stop_gradient(builder_, value));
  const Expression is_on_piece = expression(shadow.follows_tie) & fixed.equals(shadow.jets[ahead].value);
  const Expression is_bounded = has_growth_under(shadow, 1.01);
  Expression is_settled = is_on_piece & is_bounded;
  if (settling_ != Settling::hessian)
    is_settled = is_settled & fixed.equals(shadow.jets[behind].value) & has_one_slope(shadow);

  Expression derivative = expression(value);
  const auto lose_curvature = [&](Value along, Expression is_lost) {
    if (settling_ != Settling::first_derivative)
      derivative = derivative + Value(lost_curvature(along, is_lost & !is_bounded).as(fixed.type()));
  };
  if (kinks_.contains(instruction) && is_steep(instruction.op)) lose_curvature(shadow.piece, is_on_piece);
  if (instruction.op == Op::select && kinks_.downstream(instruction.operands[0])) {
    const Shadow& guard = operation.operand_shadows[0];
    const Expression missing = missing_slope(operation, fixed);
    const Expression is_mended = (!missing.equals(0)) & !expression(guard.jets[ahead].slope).equals(0);
    // The formula and its replacement agree wherever the guard holds, so their gradients differ only across it.
    const Expression factor = is_mended.select(missing.apply(Op::divide, guard.jets[ahead].slope), number(0));
    const Value change = builder_.compute(Op::straight_through, {number(0), guard.piece});
    derivative = derivative + Value(factor.apply(Op::scale, change).as(fixed.type()));
    lose_curvature(guard.piece, is_mended | hides_curvature(operation, fixed));
  }
  if (bent_.contains(instruction.result())) {
    const Expression is_lost = (!is_bounded) & fixed.equals(shadow.jets[ahead].value) & has_canceled_at_edge(shadow);
    const Value change = builder_.compute(Op::straight_through, {number(0), shadow.piece});
    derivative = derivative + Value(is_lost.select(number(NAN), number(0)).apply(Op::scale, change).as(fixed.type()));
  }
  // A power such as x^2.1 approaches its limit too slowly for the piece to give the limit, which is zero.
  if (places_.moves_zeros) derivative = (is_settled & has_growth_under(shadow, 0.99)).select(fixed, derivative);
  derivative = (is_settled & has_converged(shadow)).select(builder_.cast(fixed.type(), shadow.piece), derivative);
  return builder_.compute(Op::straight_through, {value, derivative});
}

/// Where a `select` guards a removable singularity, as in expm1(x) / x, the slope along the direction that its
/// replacement leaves out, or NaN if that cannot be found. Elsewhere zero.
Expression TieJudge::missing_slope(const Operation& select, Expression fixed) {
  const Shadow& shadow = select.shadow;
  const auto missing_at = [&](Place place) {
    const auto of = [&](int operand) { return select.operand_shadows[operand].jets[place].slope; };
    return expression(shadow.jets[place].slope) - Value(expression(select.operands[0]).select(of(1), of(2)));
  };
  const auto is_noise = [&](Value error, Value size) {
    return expression(builder_.compute(Op::abs, {error})) < noise(shadow, builder_.compute(Op::abs, {size}));
  };
  const Expression missing = missing_at(ahead);
  const Expression is_smooth = expression(is_tie(builder_, Op::min, {shadow.jets[ahead].value, fixed})) &
                               is_noise(missing - Value(missing_at(closer)), missing) &
                               is_noise(missing + Value(missing_at(behind)), missing);
  const Expression is_unknown = may_be_continuous(shadow, fixed) & quotients_.is_beyond_reach(select.source);
  const Value from_series = is_unknown.select(number(NAN), quotients_.missing_slope(select.source, select.operands));
  return (is_smooth & !is_noise(missing, shadow.jets[ahead].slope)).select(missing, from_series);
}

Expression TieJudge::may_be_continuous(const Shadow& shadow, Expression fixed) {
  const auto from = [&](Place place) {
    const Value limit = shadow.jets[place].value;
    // The limit comes out as zero if only a third derivative shows it.
    return expression(is_tie(builder_, Op::min, {limit, fixed})) | expression(limit).equals(0);
  };
  return from(ahead) & from(behind);
}

/// Whether a `select` guards a removable singularity, as in sin(x) / x, with a replacement that leaves out its
/// curvature. That curvature is lost to cancellation. A jump, a true kink or a pole is no such case: there the guard
/// says what the derivatives are to be.
Expression TieJudge::hides_curvature(const Operation& select, Expression fixed) {
  const Shadow& shadow = select.shadow;
  const Jet& jet = shadow.jets[ahead];
  const Expression condition = expression(select.operands[0]);
  const Expression has_switched = !condition.equals(select.operand_shadows[0].jets[ahead].value);
  const auto exceeds_noise = [&](Value derivative, Value bound) {
    return expression(noise(shadow, bound)) < builder_.compute(Op::abs, {derivative});
  };
  const Expression has_corner = exceeds_noise(both_sides(shadow, &Jet::slope), both_sides(shadow, &Jet::slope_bound));
  const Expression has_pole = exceeds_noise(jet.curvature, jet.curvature_bound);

  const auto replacement_lacks = [&](Value Jet::* bound) {
    const auto of = [&](int operand) { return select.operand_shadows[operand].jets[ahead].*bound; };
    return condition.select(of(1), of(2)).equals(0);
  };
  // In x sin(x) / x the bound grows only as 1 / t. Its replacement may be linear, as that is right if the rest is
  // even.
  const Expression grows_fast = expression(jet.curvature_bound) * Value(number(32 * Places::far / Places::near)) <
                                shadow.jets[closer].curvature_bound;
  return has_switched & may_be_continuous(shadow, fixed) & !(has_corner | has_pole) &
         replacement_lacks(&Jet::curvature_bound) & (replacement_lacks(&Jet::slope_bound) | grows_fast);
}

/// Whether the infinite slopes of a root have canceled, as in exp(sqrt(x)) - sqrt(x). What is left is lost to
/// rounding.
Expression TieJudge::has_canceled_at_edge(const Shadow& shadow) {
  if (!shadow.jets[ahead].time) return expression(builder_.constant(Type::boolean, 0));
  const auto has_canceled = [&](const Jet& jet) {
    return expression(builder_.compute(Op::abs, {jet.slope})) < Value(number(root_of_far) * jet.slope_bound);
  };
  const Expression has_crossed = expression(shadow.jets[ahead].time) * shadow.jets[behind].time < Value(number(0));
  return has_crossed & has_canceled(shadow.jets[ahead]) & has_canceled(shadow.jets[behind]);
}

Expression TieJudge::both_sides(const Shadow& shadow, Value Jet::* member) {
  return expression(shadow.jets[ahead].*member) + shadow.jets[behind].*member;
}

/// Whether the derivatives that are wanted are finite, and grow by at most `factor` as the tie is approached.
Expression TieJudge::has_growth_under(const Shadow& shadow, double factor) {
  const auto holds_for = [&](Value Jet::* bound) {
    const Expression limit = expression(shadow.jets[ahead].*bound) * Value(number(factor));
    return (limit < Value(number(INFINITY))) &
           expression(shadow.jets[closer].*bound).apply(Op::less_equal, Value(limit));
  };
  if (settling_ == Settling::first_derivative) return holds_for(&Jet::slope_bound);
  return holds_for(&Jet::slope_bound) & holds_for(&Jet::curvature_bound);
}

/// Whether the highest derivative that is wanted has stopped shrinking.
Expression TieJudge::has_converged(const Shadow& shadow) {
  const auto bound = settling_ == Settling::first_derivative ? &Jet::slope_bound : &Jet::curvature_bound;
  const Expression least =
      expression(shadow.jets[ahead].*bound) * Value(number(1 - (places_.has_edges ? root_of_far : 1e-12)));
  return least.apply(Op::less_equal, shadow.jets[closer].*bound);
}

Expression TieJudge::has_one_slope(const Shadow& shadow) {
  const auto both = [&](Value Jet::* member) { return both_sides(shadow, member); };
  Expression tolerance = expression(noise(shadow, both(&Jet::slope_bound)));
  if (places_.has_edges) tolerance = tolerance + both(&Jet::slope_bound) * Value(number(root_of_far));
  // The slope of x^2 is not quite zero at t. A first derivative then keeps its conventional, exact zero.
  if (settling_ != Settling::first_derivative)
    tolerance = tolerance + both(&Jet::curvature_bound) * Value(number(4 * Places::far));
  return expression(builder_.compute(Op::abs, {both(&Jet::slope)})).apply(Op::less_equal, Value(tolerance));
}

/// A term whose value and gradient are zero, and whose second derivative is NaN where `is_lost`.
Expression TieJudge::lost_curvature(Value piece, Expression is_lost) {
  const Value change = builder_.compute(Op::straight_through, {number(0), piece});
  return is_lost.select(number(NAN), number(0)).apply(Op::scale, change).apply(Op::scale, change);
}

}  // namespace lacuna::detail::autodiff
