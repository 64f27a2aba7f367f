// Chooses, launch by launch, whether a kernel is differentiated as it is or with its ties settled.
#pragma once

#include "tape/kernels/derived_kernels.hpp"

namespace lacuna::detail {

/// Whether any data could make the kernel's derivatives need settling.
bool may_meet_ties(const CompiledKernel& kernel, const Arguments& arguments, autodiff::Order order);

/// The form of a stage to differentiate, given the data as it is now. Both forms compute the same values.
const CompiledKernel& differentiable_form(const CompiledKernel& stage, const Arguments& arguments,
                                          autodiff::Order order);

}  // namespace lacuna::detail
