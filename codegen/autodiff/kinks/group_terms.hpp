// A value is settled only if it is smooth as a whole. So a true kink in a sum would spoil the smooth parts that are
// added after it. This pass differentiates a sum with its terms grouped by the inputs that their kinks depend on:
//
//     (abs(x) + positive_part(y)) + negative_part(y)     as     abs(x) + (positive_part(y) + negative_part(y))
#pragma once

#include "codegen/autodiff/kinks/kinks.hpp"

namespace lacuna::detail::autodiff {

/// No value changes. A factor that has no kink is multiplied into the terms of a sum.
ir::Function group_terms(const ir::Function& function, const Inputs& inputs);

}  // namespace lacuna::detail::autodiff
