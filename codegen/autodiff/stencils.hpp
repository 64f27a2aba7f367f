// Finds the loads whose adjoints can gather instead of scattering, and so need no atomics. For
// `y[i] = x[i + 1] - x[i]`:
//
//     scatter:  x.grad[i + 1] += y.grad[i];  x.grad[i] -= y.grad[i]
//     gather:   x.grad[i] += y.grad[i - 1] - y.grad[i]
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

/// Moves such loads to the top of their parallel loop, one for each resource and offset. Each is marked passive, and
/// has its offset among its attributes.
///
/// A load qualifies if the loop does not write its resource, if it is at a short, constant offset from the loop's
/// coordinates and, in a sweep, if it is on the swept node. Other loads, such as those across a periodic border,
/// scatter.
ir::Function hoist_stencils(const ir::Function& kernel, const Bindings& bindings);

/// The offset of a load that `hoist_stencils` has moved, or nothing for any other instruction.
std::optional<Cell> stencil_offset(const ir::Instruction& instruction);

}  // namespace lacuna::detail::autodiff
