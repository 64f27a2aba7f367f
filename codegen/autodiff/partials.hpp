// The partial derivatives of each operation, which forward and reverse mode share. For `y = sin(x)`, `times_partial`
// emits `term * cos(x)`, where `term` is the tangent of x or the adjoint of y.
#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::autodiff {

/// Whether a derivative is final, or is differentiated again.
///
/// Zero times an infinite slope would give the square of a norm no curvature at zero. So in a second derivative, the
/// tangent of an operation whose slope is unbounded is NaN, which only a true zero removes.
enum class Order : std::uint8_t { first, second };

/// Whether the result can change smoothly with that operand.
bool has_partial(Op op, int operand);

/// Whether the operation has two slopes where its operands tie: `min`, `max`, and `abs` or `copysign` of zero.
constexpr bool has_corner(Op op) { return op == Op::min || op == Op::max || op == Op::abs || op == Op::copysign; }

/// Whether the operation's slope can be infinite, or depend on the direction, where its value is finite.
constexpr bool is_steep(Op op) {
  return op == Op::sqrt || op == Op::cbrt || op == Op::pow || op == Op::asin || op == Op::acos || op == Op::acosh ||
         op == Op::hypot || op == Op::atan2;
}

/// `term` times the partial derivative of an operation's result with respect to one operand. If either factor is zero,
/// so is the product, even if the other is infinite or NaN. A corner gets the mean of its two slopes.
ir::Value times_partial(ir::Builder& builder, Op op, const ir::Values& operands, ir::Value result, int operand,
                        ir::Value term, Order order = Order::first);

/// `times_partial` for an operation that `has_corner`, except that a tie takes the slope of the side that the operands
/// move to. `motion` has the tangent of each operand.
ir::Value times_one_sided_partial(ir::Builder& builder, Op op, const ir::Values& operands, const ir::Values& motion,
                                  int operand, ir::Value term);

/// The value of an Op::scale in a second derivative. Zero times infinity is NaN if `tangents` show that the zero is
/// moving, because the product is then a limit of unknown size.
ir::Value scale_in_motion(ir::Builder& builder, const ir::Values& factors, const ir::Values& tangents);

/// The same value, as a constant.
inline ir::Value stop_gradient(ir::Builder& builder, ir::Value value) {
  return builder.compute(Op::straight_through, {value, builder.constant(builder.type(value), 0)});
}

/// Either operand may be empty, which means zero.
ir::Value sum(ir::Builder& builder, ir::Value left, ir::Value right);

}  // namespace lacuna::detail::autodiff
