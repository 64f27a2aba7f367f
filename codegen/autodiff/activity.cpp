#include "codegen/autodiff/activity.hpp"

#include "codegen/autodiff/partials.hpp"

namespace lacuna::detail::autodiff {

using namespace ir;

Activity::Activity(const Function& function, const Region& region, IsSource is_source, std::span<const Value> seeds,
                   Through through)
    : function_(&function), is_source_(std::move(is_source)), through_(through), active_(function.types.size()) {
  for (const Value seed : seeds) mark(seed);
  do {
    changed_ = false;
    visit(region);
  } while (changed_);
}

Activity Activity::of_loads(const Function& kernel, const std::function<bool(int)>& picks) {
  return {kernel, kernel.body,
          [picks](const Instruction& each) { return each.op == Op::load && picks(each.attributes.resource); }};
}

Values Activity::among(Values values) const {
  std::erase_if(values, [&](Value value) { return !active_[value.id]; });
  return values;
}

bool Activity::passes_through(const Instruction& instruction, int operand) const {
  const Op op = instruction.op;
  if (op == Op::cast && !is_float(function_->type(instruction.result()))) return false;
  if (through_ == Through::values) return info(op).effect == Effect::none;
  const bool decides = is_comparison(op) || op == Op::select || op == Op::copysign;
  return has_partial(op, operand) || (decides && through_ == Through::comparisons);
}

void Activity::mark(Value value) {
  const Type type = function_->type(value);
  const bool can_be_active = is_float(type) || (type == Type::boolean && through_ != Through::derivatives);
  if (active_[value.id] || !can_be_active) return;
  active_[value.id] = true;
  changed_ = true;
}

void Activity::flow(std::span<const Value> sources, std::span<const Value> targets) {
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (active_[sources[index].id]) mark(targets[index]);
  }
}

void Activity::visit(const Region& region) {
  for (const Instruction& instruction : region.body) visit(instruction);
}

void Activity::visit(const Instruction& instruction) {
  const Values& results = instruction.results;
  bool is_active = is_source_(instruction);
  switch (instruction.op) {
    case Op::parallel_for:
    case Op::for_each: parallel_loop_ = &instruction; return visit(instruction.regions[0]);
    case Op::reduce: return flow(instruction.operands, {&parallel_loop_->results[instruction.attributes.immediate], 1});
    case Op::for_:
    case Op::while_:
      // All the places where one carried value appears are active together.
      flow(std::span(instruction.operands).last(results.size()), results);
      for (const Region& region : instruction.regions) flow(results, std::span(region.arguments).last(results.size()));
      [[fallthrough]];
    case Op::if_:
      for (const Region& region : instruction.regions) {
        visit(region);
        flow(region.yields, results);
      }
      return;
    case Op::with_rule:
      visit(instruction.regions[0]);
      is_active |= any_of(instruction.operands) || any_of(instruction.regions[0].yields);
      break;
    default:
      for (int index = 0; index < std::ssize(instruction.operands); ++index) {
        is_active |= active_[instruction.operands[index].id] && passes_through(instruction, index);
      }
  }
  for (const Value result : results) {
    if (is_active) mark(result);
  }
}

}  // namespace lacuna::detail::autodiff
