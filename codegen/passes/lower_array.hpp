#pragma once

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

/// Lowers a load, store or atomic on an Array or Scalar, with its range check. Returns a load's components.
Values lower_array_access(TaskBuilder& code, const ir::Instruction& access, const Point& index,
                          const Values& components);

/// Lowers an append to the entries of a matrix builder.
void lower_append(TaskBuilder& code, int log, const Point& position, const Values& components);

}  // namespace lacuna::detail::passes
