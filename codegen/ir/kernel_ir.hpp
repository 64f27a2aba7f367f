#pragma once

#include <optional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail {

/// What the runtime keeps of a kernel without looking into it.
struct KernelIr {
  ir::Function function;
  /// Of a traced kernel that is to be interpreted: the function as it was written, before any pass.
  std::optional<ir::Function> literal{};
};

}  // namespace lacuna::detail
