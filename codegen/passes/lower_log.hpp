// The instructions that become entries of a log, in the order of the lanes.
#pragma once

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

void lower_append(TaskBuilder& code, int log, const Point& position, const Values& components);

/// The cell is inside the layout.
void request_removal(TaskBuilder& code, const ir::Instruction& deactivate, const Point& cell);
void request_print(TaskBuilder& code, int message, const Values& values);

}  // namespace lacuna::detail::passes
