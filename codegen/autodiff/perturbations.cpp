#include "codegen/autodiff/perturbations.hpp"

#include "codegen/ir/expression.hpp"
#include "core/fail.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

void choose_perturbations(Region& code, bool is_differentiated_again) {
  std::set<Value> used(code.yields.begin(), code.yields.end());
  std::set<Value> stored;
  walk(code, [&](const Instruction& instruction) {
    used.insert(instruction.operands.begin(), instruction.operands.end());
    for (const Region& region : instruction.regions) used.insert(region.yields.begin(), region.yields.end());
    if (is_write(instruction.op) || instruction.op == Op::append || instruction.op == Op::save)
      stored.insert(instruction.operands.begin(), instruction.operands.end());
  });
  walk(code, [&](Instruction& instruction) {
    if (instruction.op != Op::with_rule) return;
    const Region& perturbation = instruction.regions[2];
    bool uses_moved = false;
    bool uses_others = false;
    bool stores_others = false;
    for (std::size_t index = 0; index < instruction.results.size(); ++index) {
      const bool is_moved = perturbation.yields[index] != perturbation.arguments[index];
      (is_moved ? uses_moved : uses_others) |= used.contains(instruction.results[index]);
      stores_others |= !is_moved && stored.contains(instruction.results[index]);
    }
    const bool was_moved = static_cast<Perturbation>(instruction.attributes.immediate) == Perturbation::moved;
    const Perturbation needed =
        stores_others || is_differentiated_again || was_moved ? Perturbation::refused : Perturbation::moved;
    instruction.attributes.immediate = static_cast<int>(uses_moved && uses_others ? needed : Perturbation::none);
  });
}

Values perturbed(Rewriter& inliner, const Instruction& with_rule, const Values& results) {
  const auto perturbation = static_cast<Perturbation>(with_rule.attributes.immediate);
  if (perturbation == Perturbation::none) return results;
  Builder& builder = inliner.builder();
  Values moved = inliner.inline_region(with_rule.regions[2], results);
  if (perturbation == Perturbation::moved) return moved;
  Expression stays(builder, builder.constant(Type::boolean, 1));
  for (std::size_t index = 0; index < results.size(); ++index) {
    stays = stays & !(Expression(builder, moved[index]) < results[index]) &
            !(Expression(builder, results[index]) < moved[index]);
  }
  builder.add({Op::check, {stays}, {.immediate = static_cast<int>(FaultKind::no_derivative)}});
  return results;
}

void refuse_active_captures(const Instruction& with_rule, const Activity& activity) {
  if (!activity.any_of(with_rule.regions[0].yields)) return;
  fail(
      "the function of custom_gradient uses a differentiable value that is not one of its arguments; pass it as one, "
      "or through stop_gradient");
}

}  // namespace lacuna::detail::autodiff
