// Rewrites minimum and maximum reductions and atomics so that they differentiate as sums. One iteration cannot tell
// whether its term wins, so added loops first find the extremum and count the terms that attain it. Those terms share
// the derivative equally.
//
//     top = max(top, x[i])     differentiates as     top += x[i] == best ? x[i] / count : 0
//
// In a second derivative, the tied terms are ranked again by their tangents, and the tangents follow the winners of
// that ranking. So the ties of a minimum and a maximum choose one smooth piece, as those of `min` and `max` do.
#pragma once

#include "codegen/autodiff/activity.hpp"
#include "codegen/autodiff/partials.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

/// The added loops are marked passive. Only the resources for which `has_derivative` is true are rewritten. Throws
/// UsageError if the terms cannot be computed ahead of the user's loop.
ir::Function restate_extrema(const ir::Function& kernel, Bindings& bindings, const Activity& activity,
                             const std::function<bool(int)>& has_derivative, Order order);

}  // namespace lacuna::detail::autodiff
