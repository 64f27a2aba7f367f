#include "codegen/autodiff/local_derivatives.hpp"

#include "codegen/autodiff/forwarder.hpp"
#include "codegen/autodiff/nudges.hpp"
#include "codegen/autodiff/reverser.hpp"
#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

bool is_derivative(const Instruction& instruction) {
  return instruction.op == Op::gradient || instruction.op == Op::tangents;
}

bool is_innermost(const Instruction& instruction) {
  return is_derivative(instruction) && !any_instruction(instruction.regions[0], is_derivative);
}

/// Whether its tangent at zero is that of one side in a second derivative.
bool takes_a_side(const Instruction& instruction) {
  return instruction.op == Op::abs || instruction.op == Op::copysign;
}

bool has_active_loop(const Region& region, const Activity& activity) {
  const auto is_active = [&](const Instruction& each) {
    return activity.any_of(each.results) || activity.any_of(each.operands);
  };
  return any_instruction(region,
                         [&](const Instruction& each) { return is_loop(each.op) && any_instruction(each, is_active); });
}

/// No other copy of the function runs, so this one keeps its checks.
class GradientBuilder : public Reverser {
 public:
  using Reverser::Reverser;

  Values build(const Region& region, const Values& inputs) {
    const Values partials = reverse(region, inputs, {builder_.real(source_.type(region.yields[0]), 1)});
    return joined(mapped(region.yields), or_zeros(partials, region.arguments));
  }

 private:
  Values rewrite(const Instruction& instruction) override {
    return instruction.op == Op::check ? copy(instruction) : Reverser::rewrite(instruction);
  }
};

class Expander : public Rewriter {
 public:
  Expander(const Function& kernel, Order order) : Rewriter(kernel), order_(order) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (!is_innermost(instruction)) return copy(instruction);
    const Region& region = instruction.regions[0];
    const auto outer = [&](Value value) { return mapped(value); };
    Values arguments = mapped(instruction.operands);
    const Activity activity(source_, region, [](const Instruction&) { return false; }, region.arguments);
    if (instruction.op == Op::gradient) {
      // Reversing a loop takes a table of its passes, which only a tape can size.
      if (!has_active_loop(region, activity))
        return GradientBuilder(source_, builder_, outer, activity).build(region, arguments);
      arguments = joined(arguments, unit_directions(region.arguments));
    }
    const auto directions = static_cast<int>(arguments.size() / region.arguments.size()) - 1;
    if (directions == 0) return inline_region(region, arguments);
    const auto forward = [&](Order order) {
      return Forwarder(source_, region, builder_, outer, activity, directions, order).run_region(arguments);
    };
    Values results = forward(order_);
    if (instruction.op == Op::gradient && order_ == Order::second && any_instruction(region, takes_a_side)) {
      // The gradient is a result too, and must not depend on whether it is differentiated again.
      const Values even = forward(Order::first);
      for (std::size_t index = 1; index < results.size(); ++index)
        results[index] = builder_.compute(Op::stand_in, {even[index], results[index]});
    }
    return results;
  }

  Values unit_directions(const Values& inputs) {
    Values directions;
    for (const Value along : inputs) {
      for (const Value input : inputs) directions.push_back(builder_.real(source_.type(input), input == along ? 1 : 0));
    }
    return directions;
  }

  Order order_;
};

void prepare_derivative(Instruction& instruction) {
  if (!is_innermost(instruction)) return;
  Region& region = instruction.regions[0];
  const bool takes_none = instruction.op == Op::tangents && instruction.operands.size() == region.arguments.size();
  if (!takes_none) choose_nudges(region, /*is_differentiated_again=*/false);
  // A copy of a loop whose results are not used can then be removed.
  walk(region, [](Instruction& each) { each.attributes.passive |= each.op == Op::while_; });
}

/// A custom rule might turn a NaN into a wrong number.
bool may_hurry(const Function& kernel) {
  const auto asks = [](const Instruction& each) { return is_derivative(each) && each.attributes.passive; };
  const auto is_rule = [](const Instruction& each) { return each.op == Op::with_rule; };
  return any_instruction(kernel.body, asks) && !any_instruction(kernel.body, is_rule);
}

}  // namespace

Function expand_local_derivatives(Function kernel) {
  const bool hurries = may_hurry(kernel);
  const auto is_outer = [](const Instruction& each) { return is_derivative(each) && !is_innermost(each); };
  const Order order = any_instruction(kernel.body, is_outer) ? Order::second : Order::first;
  while (any_instruction(kernel.body, is_derivative)) {
    passes::remove_dead_code(kernel);
    walk(kernel.body, prepare_derivative);
    kernel = Expander(kernel, order).run();
  }
  if (hurries) walk(kernel.body, [](Instruction& each) { each.op = each.op == Op::scale ? Op::multiply : each.op; });
  return kernel;
}

}  // namespace lacuna::detail::autodiff
