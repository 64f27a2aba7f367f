// Expands the derivatives that a kernel takes of its own functions, as an energy's terms do. They become ordinary
// arithmetic, which the passes can simplify and a tape can differentiate again.
//
//     y, g = gradient(x) { yield x * x }     becomes     y = x * x;  g = x + x
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

/// Expands each Op::gradient and Op::tangents, innermost first. A kernel with neither is returned unchanged. Throws
/// UsageError if a function has no derivative.
ir::Function expand_local_derivatives(ir::Function kernel);

}  // namespace lacuna::detail::autodiff
