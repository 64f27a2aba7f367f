#include "codegen/ir/rewriter.hpp"

#include "core/fail.hpp"

namespace lacuna::detail::ir {

Function Rewriter::run() {
  const Values arguments = builder_.arguments();
  return builder_.finish(inline_region(source_.body, arguments));
}

Values Rewriter::inline_region(const Region& region, std::span<const Value> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index) copies_[region.arguments[index].id] = arguments[index];
  for (const Instruction& instruction : region.body) visit(instruction);
  return mapped(region.yields);
}

void Rewriter::visit(const Instruction& instruction) {
  const int outer = builder_.set_location(instruction.location);
  const Values results = rewrite(instruction);
  for (std::size_t index = 0; index < results.size(); ++index) copies_[instruction.results[index].id] = results[index];
  builder_.set_location(outer);
}

Values Rewriter::copy(const Instruction& instruction) {
  Values operands = mapped(instruction.operands);
  if (info(instruction.op).effect == Effect::none) {
    const Type type = source_.type(instruction.result());
    return {builder_.pure(instruction.op, type, std::move(operands), instruction.attributes)};
  }
  if (instruction.op == Op::if_) {
    return builder_.if_(
        operands[0], [&] { return inline_region(instruction.regions[0], {}); },
        [&] { return inline_region(instruction.regions[1], {}); });
  }
  Instruction result{instruction.op, std::move(operands), instruction.attributes};
  for (const Region& region : instruction.regions) {
    const auto body = [&](const Values& arguments) { return inline_region(region, arguments); };
    result.regions.push_back(builder_.region(instruction.op, source_.types_of(region.arguments), body));
  }
  return builder_.add(std::move(result), source_.types_of(instruction.results));
}

Value Rewriter::import(Value value) { bug(fmt::format("%{} is used before it is defined", value.id)); }

Value Rewriter::mapped(Value value) { return copies_[value.id] ? copies_[value.id] : import(value); }

Values Rewriter::mapped(std::span<const Value> values) {
  Values result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(mapped(value));
  return result;
}

}  // namespace lacuna::detail::ir
