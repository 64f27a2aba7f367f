#include "codegen/autodiff/kinks/flatten_branches.hpp"

#include "codegen/autodiff/partials.hpp"
#include "codegen/autodiff/replayer.hpp"
#include "codegen/ir/expression.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

bool adds_floats(const Instruction& instruction, const Function& function) {
  return (instruction.op == Op::atomic || instruction.op == Op::reduce) && instruction.attributes.combiner == Op::add &&
         !instruction.operands.empty() && is_float(function.type(instruction.operands.back()));
}

/// A copy of an addition, with `change` applied to each of its terms.
Instruction with_terms(const Instruction& addition, Values operands, const Builder& builder,
                       const std::function<Value(Value)>& change) {
  for (Value& operand : operands) {
    if (is_float(builder.type(operand))) operand = change(operand);
  }
  return {addition.op, std::move(operands), addition.attributes};
}

/// Evaluates both sides of a branch. It changes no value in memory and raises no fault.
class BothSides : public Replayer {
 public:
  BothSides(const Function& source, Builder& builder, Outer outer)
      : Replayer(source, builder, std::move(outer)), is_taken_(builder, builder.constant(Type::boolean, 1)) {}

  Values evaluate(const Instruction& branch) {
    const Expression condition(builder_, mapped(branch.operands[0]));
    const Expression outer = std::exchange(is_taken_, is_taken_ & condition);
    Values results = inline_region(branch.regions[0], {});
    is_taken_ = outer & !condition;
    const Values otherwise = inline_region(branch.regions[1], {});
    is_taken_ = outer;
    for (std::size_t index = 0; index < results.size(); ++index)
      results[index] = condition.select(results[index], otherwise[index]);
    return results;
  }

 private:
  Values rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::if_) return evaluate(instruction);
    if (instruction.op == Op::load) {
      return builder_.add(
          {Op::load, mapped(instruction.operands), {.resource = instruction.attributes.resource, .passive = true}},
          source_.types_of(instruction.results));
    }
    if (!adds_floats(instruction, source_)) return Replayer::rewrite(instruction);
    Instruction addition = with_terms(instruction, mapped(instruction.operands), builder_, [&](Value term) {
      const Value nothing = builder_.real(builder_.type(term), -0.0);
      return builder_.compute(Op::straight_through, {nothing, is_taken_.select(term, nothing)});
    });
    addition.attributes.passive = addition.op == Op::atomic;
    return builder_.add(std::move(addition));
  }

  Expression is_taken_;
};

class Flattener : public Rewriter {
 public:
  Flattener(const Function& source, const Activity& moving)
      : Rewriter(source, source.types_of(source.body.arguments)), moving_(moving) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_in_branch_ && adds_floats(instruction, source_)) {
      return builder_.add(with_terms(instruction, mapped(instruction.operands), builder_,
                                     [&](Value term) { return stop_gradient(builder_, term); }));
    }
    if (is_in_branch_ || instruction.op != Op::if_ || !moving_(instruction.operands[0]) ||
        !can_flatten(instruction, source_))
      return copy(instruction);
    is_in_branch_ = true;
    copy(instruction);
    is_in_branch_ = false;
    return BothSides(source_, builder_, [&](Value value) { return mapped(value); }).evaluate(instruction);
  }

  const Activity& moving_;
  bool is_in_branch_ = false;
};

}  // namespace

bool can_flatten(const Instruction& branch, const Function& function) {
  std::set<int> read;
  std::set<int> written;
  const bool has_obstacle = any_instruction(branch, [&](const Instruction& each) {
    if (each.op == Op::load) read.insert(each.attributes.resource);
    if (each.op == Op::atomic) written.insert(each.attributes.resource);
    const bool is_harmless = each.op == Op::if_ || each.op == Op::load || each.op == Op::check || each.op == Op::print;
    return info(each.op).effect != Effect::none && !is_harmless && !adds_floats(each, function);
  });
  return !has_obstacle && std::ranges::none_of(read, [&](int resource) { return written.contains(resource); });
}

Function flatten_branches(const Function& function, const Activity& moving) {
  return Flattener(function, moving).run();
}

}  // namespace lacuna::detail::autodiff
