#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::ir {

/// Throws InternalError unless the function is well formed at the given level: each value is defined once and before
/// its uses, and each instruction has the operands, results and regions that its operation calls for.
void verify(const Function& function, Level level, const Signature& signature);

}  // namespace lacuna::detail::ir
