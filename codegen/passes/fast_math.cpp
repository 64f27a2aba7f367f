#include "codegen/passes/fast_math.hpp"

#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class FloatRelaxer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Instruction& instruction) override {
    if (instruction.results.size() != 1 || !is_float(source_.type(instruction.result()))) return copy(instruction);
    const Type type = source_.type(instruction.result());
    const Values operands = mapped(instruction.operands);
    switch (instruction.op) {
      case Op::divide: {
        const Value one = builder_.constant(type, float_word(type, 1));
        return {builder_.compute(Op::multiply, {operands[0], builder_.compute(Op::divide, {one, operands[1]})})};
      }
      case Op::add:
      case Op::subtract: {
        const auto signed_as_right = [&](Value value) {
          return instruction.op == Op::add ? value : builder_.compute(Op::negate, {value});
        };
        if (const Values right = builder_.operands_if(Op::multiply, operands[1]); !right.empty())
          return {builder_.compute(Op::fma, {signed_as_right(right[0]), right[1], operands[0]})};
        if (const Values left = builder_.operands_if(Op::multiply, operands[0]); !left.empty())
          return {builder_.compute(Op::fma, {left[0], left[1], signed_as_right(operands[1])})};
        return copy(instruction);
      }
      default: return copy(instruction);
    }
  }
};

}  // namespace

/// Nothing is folded, so the result does not depend on which numbers are compiled in.
Function apply_fast_math(const Function& kernel) {
  Builder builder(Builder::Mode::literal);
  return FloatRelaxer(kernel, builder).run();
}

}  // namespace lacuna::detail::passes
