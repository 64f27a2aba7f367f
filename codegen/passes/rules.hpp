// Removes the operations that only say how to differentiate, since lowering has no use for them. A `with_rule` becomes
// its first region, a `straight_through` becomes its first operand, and a `tangent_of` becomes zero:
//
//     %y = straight_through %rounded, %x      =>      store @out %i, %rounded
//     store @out %i, %y
#pragma once

#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {

inline ir::Function remove_rules(const ir::Function& kernel) {
  class Remover : public ir::Rewriter {
    using Rewriter::Rewriter;

    ir::Values rewrite(const ir::Instruction& instruction) override {
      if (instruction.op == Op::with_rule) return inline_region(instruction.regions[0], mapped(instruction.operands));
      if (instruction.op == Op::tangent_of) return {builder_.constant(source_.type(instruction.result()), 0)};
      return instruction.op == Op::straight_through ? ir::Values{mapped(instruction.operands[0])} : copy(instruction);
    }
  };
  return Remover(kernel, kernel.types_of(kernel.body.arguments)).run();
}

}  // namespace lacuna::detail::passes
