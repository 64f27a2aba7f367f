// Before AVX-512, x86 keeps a mask in a vector of whole lanes, which is what its comparisons give and its blends take.
// But LLVM passes a vector of booleans from one basic block to another in 16-bit lanes, and so packs and unpacks each
// mask around every branch. This pass makes masks cross blocks as vectors of 32-bit integers. It must come last, since
// other passes would undo it.
#pragma once

#include <llvm/IR/Function.h>

namespace lacuna::detail {

void widen_masks(llvm::Function& function);

}  // namespace lacuna::detail
