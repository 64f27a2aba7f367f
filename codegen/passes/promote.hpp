#pragma once

#include <vector>

#include "codegen/ir/ir.hpp"
#include "codegen/trace/trace.hpp"

namespace lacuna::detail::passes {

/// Turns a trace's mutable variables into SSA values, without optimizing. An outer variable that a branch or serial
/// loop assigns becomes a carried value; one that a parallel loop assigns becomes a reduction. Operations that can
/// fault get their `check`. Number k of the trace is a parameter if `parameters[k]`, and otherwise a constant.
///
/// Throws UsageError for a variable used out of its scope, or changed in a parallel loop other than by a reduction.
ir::Function promote(const Trace& trace, const std::vector<bool>& parameters);

}  // namespace lacuna::detail::passes
