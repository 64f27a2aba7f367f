// Writing past the end of a list lengthens the list. This pass spells that out as an atomic on the list's length, so
// that the later passes need no special case for lists:
//
//     store @items %i, %k, %x      =>      store @items %i, %k, %x
//                                          if 0 <= %k < capacity { atomic.max @lengths %i, 0, %k + 1 }
//
// Nothing is added where the cell is known to be in the list: for the cell that a sweep visits, or one that was just
// claimed.
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

ir::Function track_list_lengths(const ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
