// The cheap test for whether a function's derivatives need `settle_ties`.
//
// A second derivative needs it at any tie. A first derivative is the mean of the two sides of each kink, which is right
// for any sum of kinks. So it needs settling only where one tie can affect another.
#pragma once

#include "codegen/autodiff/kinks/kinks.hpp"
#include "codegen/autodiff/partials.hpp"

namespace lacuna::detail::autodiff {

/// Whether there is any input for which the derivatives need settling.
bool may_need_settling(const Kinks& kinks, Order order);

/// For a function of its arguments: one with the same arguments that yields whether they need settling there.
ir::Function find_ties(const Kinks& kinks, Order order);

/// For a kernel: one that only sets the integer Scalar `flag` to 1 if any iteration needs settling. It writes nothing
/// else, so where the kernel reads what it has written, this reads the old values.
ir::Function flag_ties(const Kinks& kinks, Order order, int flag);

}  // namespace lacuna::detail::autodiff
