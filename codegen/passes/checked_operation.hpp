#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::passes {

/// Builds an operation of the kernel language, with a `check` before it if it can fault.
ir::Value checked_operation(ir::Builder& builder, Op op, ir::Type result, const ir::Values& operands);

}  // namespace lacuna::detail::passes
