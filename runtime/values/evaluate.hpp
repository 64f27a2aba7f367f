// What the arithmetic operations mean. The interpreter, constant folding and reductions all use this one definition.
#pragma once

#include <span>

#include <lacuna/runtime/values/op.hpp>

#include "runtime/values/type.hpp"

namespace lacuna::detail {

/// Applies an arithmetic operation to operands of the given type.
Word evaluate(Op op, Type type, std::span<const Word> operands);

inline Word evaluate(Op op, Type type, Word left, Word right) {
  const Word operands[] = {left, right};
  return evaluate(op, type, operands);
}

Word evaluate_cast(Type from, Type to, Word operand);

/// The value that changes nothing when combined with another by add, min or max.
Word identity_of(Op combiner, Type type);

}  // namespace lacuna::detail
