#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/module/module.hpp"

namespace lacuna::detail {

/// A task with its code, which is a function for a gang of lanes that knows nothing of layouts.
struct LoweredTask : Task {
  ir::Function function{};
};

/// A Module before its machine code.
struct Program {
  std::vector<LoweredTask> tasks;
  int locals = 0;
};

}  // namespace lacuna::detail
