// Lowers the instructions whose effect comes after the task: a matrix builder's entries, deactivations and prints. Each
// writes entries to a *log*, in the order of the lanes, and the launch reads the log once the task has ended.
#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

void lower_append(TaskBuilder& code, int log, const Point& position, const Values& components);

/// The cell is inside the layout.
void request_removal(TaskBuilder& code, const ir::Instruction& deactivate, const Point& cell);
void request_print(TaskBuilder& code, int message, const Values& values);

}  // namespace lacuna::detail::passes
