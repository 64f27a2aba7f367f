// Lowers the code of one task, whose strategy has been chosen.
#pragma once

#include "codegen/lower/device_lowering.hpp"
#include "codegen/lower/program.hpp"

namespace lacuna::detail::passes {

/// How each value of the kernel's top level reaches the tasks that come after its definition.
using Sources = std::map<Value, Input>;

/// The input that an instruction stands for, if the launch can supply its value to any task.
std::optional<Input> as_input(const ir::Instruction& instruction);

/// Gives `task` with its code.
LoweredTask lower_task(const ir::Function& kernel, const Sources& sources, const TaskSpec& spec, LoweredTask task);

}  // namespace lacuna::detail::passes
