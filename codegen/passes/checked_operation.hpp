#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::passes {

/// Builds an operation of the kernel language, with a `check` before it if it can fault.
ir::Value checked_operation(ir::Builder& builder, Op op, ir::Type result, const ir::Values& operands);

/// Builds that `check` alone, if `op` is a division of integers.
void check_divisor(ir::Builder& builder, Op op, ir::Value right);

struct Conversion {
  ir::Value result;
  ir::Value fits;
};

/// A value that does not fit is a fault, and becomes an integer that is outside every array and bounded layout.
Conversion checked_conversion(ir::Builder& builder, ir::Type integer, ir::Value value);

}  // namespace lacuna::detail::passes
