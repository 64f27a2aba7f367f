#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// Gives whether the index is inside an array or a matrix builder, and reports a fault if the index is outside.
Expression checked_in_range(TaskBuilder& code, int resource, const Point& index);

/// Lowers a `load`, `store` or `atomic` of an array, and returns what a load gives.
Values lower_array_access(TaskBuilder& code, const ir::Instruction& access, const Point& index,
                          const Values& components);

}  // namespace lacuna::detail::passes
