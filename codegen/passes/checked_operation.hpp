// Arithmetic in the IR never faults, so that the Builder may move, share and remove it freely. An operation of the
// kernel language that can fault is therefore built in two parts, a `check` and the arithmetic:
//
//     a / b, for integers      =>      check %b != 0
//                                      %q = divide %a, %b
#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::passes {

/// Builds an operation of the kernel language, with a `check` before it if it can fault.
ir::Value checked_operation(ir::Builder& builder, Op op, Type result, const ir::Values& operands);

/// Builds that `check` alone, if `op` is a division of integers.
void check_divisor(ir::Builder& builder, Op op, ir::Value right);

struct Conversion {
  ir::Value result;
  ir::Value fits;
};

/// A value that does not fit is a fault, and becomes an integer that is outside every array and bounded layout.
Conversion checked_conversion(ir::Builder& builder, Type integer, ir::Value value);

}  // namespace lacuna::detail::passes
