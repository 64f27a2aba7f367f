#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail {
class Arguments;
}

namespace lacuna::detail::ir {

/// Runs a kernel that has not been lowered, one iteration after another, accessing trees as host code does. The
/// interpreter shares nothing with lowering or the back ends, so it serves as their test oracle.
void interpret(const Function& kernel, const Arguments& arguments, FaultSlot& faults);

}  // namespace lacuna::detail::ir
