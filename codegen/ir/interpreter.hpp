#pragma once

#include "codegen/ir/fault.hpp"
#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::ir {

/// Runs a kernel that has not been lowered, one iteration after another, through the host's own access to trees.
/// It shares nothing with the lowering or the back ends, which makes it their test oracle.
void interpret(const Function& kernel, const Resources& resources, std::span<const Word> numbers, FaultSlot& faults);

/// Whether anything in a `while` can report a fault. If so, the loop stops once the launch has one,
/// since the value of a skipped access might keep it going for ever.
bool can_fault(const Instruction& loop);

}  // namespace lacuna::detail::ir
