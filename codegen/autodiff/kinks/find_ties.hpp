// The cheap test for whether a function's derivatives need `settle_ties`.
//
// A second derivative needs settling at any tie. A first derivative takes the mean of the two sides of each kink, which
// is right for any sum of kinks, such as `max(x, 0) + min(x, 0)`. So a first derivative needs settling only where one
// tie can affect another, as in `max(abs(x), 0)`.
#pragma once

#include "codegen/autodiff/kinks/kinks.hpp"
#include "codegen/autodiff/partials.hpp"

namespace lacuna::detail::autodiff {

/// Whether there is any input for which the derivatives need settling.
bool may_need_settling(const Kinks& kinks, Order order);

/// Builds a function with the same arguments, which yields whether the derivatives need settling at those arguments.
ir::Function find_ties(const Kinks& kinks, Order order);

/// Builds a kernel that sets the integer Scalar `flag` to 1 if any iteration needs settling. The new kernel writes
/// nothing else, so it sees old values where the original would reread its own writes.
ir::Function flag_ties(const Kinks& kinks, Order order, int flag);

}  // namespace lacuna::detail::autodiff
