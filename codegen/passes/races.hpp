#pragma once

#include "codegen/ir/ir.hpp"
#include "codegen/trace/trace.hpp"

namespace lacuna::detail::passes {

/// Throws UsageError for a parallel loop whose result would depend on the order of its iterations, as far as the
/// indices show: one access is tied to the loop's coordinates or to one fixed place, and another to the same memory
/// is not confined to the same iteration. Two accesses whose indices are both computed are the user's to keep apart.
void refuse_races(const ir::Function& kernel, const Trace& trace);

}  // namespace lacuna::detail::passes
