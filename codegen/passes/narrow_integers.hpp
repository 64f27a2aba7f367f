// C++ computes on bytes in `int`. Where intervals show that the operands and the result of such an operation all fit a
// narrower type, this pass computes in that type, which has more lanes to a register:
//
//     %a = cast i32 %byte_1                %a = cast u16 %byte_1
//     %b = cast i32 %byte_2        =>      %b = cast u16 %byte_2
//     %sum = add %a, %b                    %sum = cast i32 (add %a, %b)
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

ir::Function narrow_integers(const ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
