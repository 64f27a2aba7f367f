// What a kernel gains when it is recorded, so that its adjoint can be trusted.
#pragma once

#include "codegen/autodiff/activity.hpp"
#include "codegen/autodiff/bindings.hpp"

namespace lacuna::detail::autodiff {

/// Makes the loops that append to lists, or fetch, run in order. Returns whether there are any.
bool order_turns(ir::Function& kernel);

/// In which loops to look for races.
enum class RaceChecks { unless_independent, all };

/// If two iterations store differentiable values to one element, only one value stays, but both would get its gradient.
/// So such stores become exclusive, and the loops in which they may meet are checked. Returns whether any are.
bool guard_stores(ir::Function& kernel, const Bindings& bindings, RaceChecks which);

/// Throws UsageError for a `fetch` of floats that have a derivative: its result depends on the order of iterations.
void refuse_active_fetches(const ir::Function& kernel, const Bindings& bindings, const Activity& activity,
                           bool (Bindings::*has_derivative)(int) const);

}  // namespace lacuna::detail::autodiff
