// The commonest functions of a float as straight code, for a processor that has fused multiply-adds. That is several
// times as fast as a call: no register is saved, a sine and a cosine share their work, and iterations overlap.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

#include <lacuna/runtime/values/op.hpp>

namespace lacuna::detail {

struct InlineMath {
  llvm::Value* value;     ///< within 1.6 units in the last place
  llvm::Value* is_valid;  ///< for each lane; false far from zero, and for NaN
};

/// The operands are floats or doubles, or vectors of them. Gives nothing for an operation that has no such code.
std::optional<InlineMath> emit_inline_math(llvm::IRBuilder<>& builder, Op op, llvm::ArrayRef<llvm::Value*> operands);

}  // namespace lacuna::detail
