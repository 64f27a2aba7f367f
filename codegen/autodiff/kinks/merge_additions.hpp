// Two additions to one place may be the kinked parts of a smooth sum. So their derivatives are merged into the last:
//
//     loss += a; loss += b      becomes      loss += stop_gradient(a); loss += straight_through(b, a + b)
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

/// Merges within each region, where the function does nothing but add to that reduction or resource.
ir::Function merge_additions(const ir::Function& function);

}  // namespace lacuna::detail::autodiff
