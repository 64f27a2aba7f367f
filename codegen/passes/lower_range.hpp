#pragma once

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

/// Builds the loops of a range task around `body`, which gets the coordinates. The lanes run along the last axis.
void lower_range(TaskBuilder& code, const std::function<void(const Values&)>& body);

}  // namespace lacuna::detail::passes
