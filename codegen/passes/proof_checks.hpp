// The index analysis computes with whole numbers, and a kernel with `int`. So iterations that were proved never to meet
// do meet if their indices wrap around, as those of `x[i << 30]` do for i = 0 and i = 4. This pass makes it a fault for
// an index to wrap where such a proof depends on it.
//
// Most accesses need no check. A unit stride cannot come round to itself, and an access to an array that every
// iteration makes would leave the array first, which is a fault already. The others are checked only in launches whose
// bounds let the index leave the range of `int`.
//
//     %k = shift_left %i, 30      =>      %k = shift_left %i, 30
//     store @x %k, %v                     check that %i * 2^30 fits an `int`
//                                         store @x %k, %v
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

ir::Function check_index_proofs(ir::Function kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
