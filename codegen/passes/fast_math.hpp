// Applies KernelOptions::fast_math. Later passes then share a reciprocal among its users, and hoist it out of loops.
//
//     %q = divide %a, %b              %r = divide 1, %b
//     %s = add %q, %c         =>      %s = fma %a, %r, %c
//
// This comes before every other pass, and LLVM still fuses nothing. So all versions of a loop compute the same bits:
// its interior and its borders, its rehearsal, the recomputation in its adjoint, and the interpreter's run.
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

ir::Function apply_fast_math(const ir::Function& kernel);

}  // namespace lacuna::detail::passes
