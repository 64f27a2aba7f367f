// Changes that a kernel needs when a tape records it, so that its adjoint can be trusted. An adjoint recomputes each
// iteration, so the result must not depend on the order of iterations. In `y[index[i]] = x[i]`, for example, a repeated
// index is a race that would give a wrong gradient.
#pragma once

#include "codegen/autodiff/activity.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

/// Makes the loops that append to lists, or that fetch, run in order. Returns whether there are any such loops.
bool order_claims_and_fetches(ir::Function& kernel);

/// Which loops to check for races.
enum class RaceChecks { unless_independent, all };

/// If two iterations store differentiable values to one element, only one value stays, but both would get the element's
/// gradient. So this marks such stores exclusive, and marks the loops in which they may collide to be checked. Returns
/// whether it marked any loop.
bool guard_stores(ir::Function& kernel, const Bindings& bindings, RaceChecks which);

/// Throws UsageError for a `fetch` of floats that have a derivative: its result depends on the order of iterations.
void refuse_active_fetches(const ir::Function& kernel, const Bindings& bindings, const Activity& activity,
                           bool (Bindings::*has_derivative)(int) const);

}  // namespace lacuna::detail::autodiff
