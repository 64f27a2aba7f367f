// Cuts an optimized kernel into *tasks*: one for each parallel loop, and one for each run of serial code between loops.
// Within a task, loops and accesses become address arithmetic for a gang of lanes, or for the threads of a GPU. LLVM
// could not do this itself, since it knows nothing of layouts. The result is in the same IR, so the same Builder
// optimizes it.
//
//     parallel_for 0, %n (%i) {          for each item from %begin to %end, and each step of 8 lanes in the item {
//       store @y %i, 1.0f        =>        %i = start of the step + lane
//     }                                    if %i < %n {
//                                            %inside = %i below the extent of @y
//                                            check %inside
//                                            write (element [4] (data of @y), %i), %inside, 1.0f
//                                          }
//                                        }
//
// strategy.hpp chooses how each task is lowered. The other files of this folder emit what both devices share, and cpu/
// and gpu/ emit the rest, behind device_lowering.hpp.
#pragma once

#include "codegen/lower/program.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

Program lower(const ir::Function& kernel, const Signature& signature, const Target& target);

}  // namespace lacuna::detail::passes
