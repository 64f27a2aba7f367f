#pragma once

#include "runtime/launch/launcher.hpp"

namespace lacuna::detail {

/// Makes each matrix builder differentiable to which the launch adds a differentiable value.
void mark_builders(Launcher& launcher, const CompiledKernel& kernel, const Arguments& arguments);

}  // namespace lacuna::detail
