// The derivative of each operation.
#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::autodiff {

/// Whether a tangent is all that is wanted, or goes into a second derivative.
///
/// The values that first derivatives take at kinks would give the square of `abs` or of a norm no curvature at zero. So
/// in a second derivative, `abs` takes the slope of one side, and the tangent of an operation whose slope is unbounded
/// is NaN, which only a true zero removes.
enum class Order : std::uint8_t { first, second };

/// Whether the result can change smoothly with that operand.
bool has_partial(Op op, int operand);

/// `term` times the derivative of an operation's result by one of its operands. The same product serves both modes.
/// A zero on either side gives zero, whatever the other is.
ir::Value times_partial(ir::Builder& builder, Op op, const ir::Values& operands, ir::Value result, int operand,
                        ir::Value term, Order order = Order::first);

/// What a `scale` is worth in a second derivative. Zero times infinity is a limit of unknown size if the zero is
/// moving, as one of its `tangents` shows, and so is NaN.
ir::Value scale_in_motion(ir::Builder& builder, const ir::Values& factors, const ir::Values& tangents);

/// Either may be none, which stands for zero.
ir::Value sum(ir::Builder& builder, ir::Value left, ir::Value right);

}  // namespace lacuna::detail::autodiff
