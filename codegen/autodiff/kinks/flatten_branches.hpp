// Turns branches into selects, so that a tie in a condition can be settled in favor of the side that did not run.
//
//     y = if x > 0 { yield x * x } else { yield 0 }     becomes     y = select(x > 0, x * x, 0)
//
// The branch itself stays for its effects. A term that the branch adds to a sum or to memory becomes a constant there,
// and the term's derivative is added after the branch.
#pragma once

#include "codegen/autodiff/activity.hpp"

namespace lacuna::detail::autodiff {

/// Whether both sides of an `if` can be evaluated: they have no loop, and change memory only by adding to it.
bool can_flatten(const ir::Instruction& branch, const ir::Function& function);

/// Flattens each branch that passes `can_flatten` and whose condition is `moving`.
ir::Function flatten_branches(const ir::Function& function, const Activity& moving);

}  // namespace lacuna::detail::autodiff
