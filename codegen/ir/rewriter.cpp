#include "codegen/ir/rewriter.hpp"

#include "core/fail.hpp"

namespace lacuna::detail::ir {

Function Rewriter::run() {
  const Values arguments = builder_.arguments();
  return builder_.finish(inline_region(source_.body, arguments));
}

Values Rewriter::inline_region(const Region& region, std::span<const Value> arguments) {
  bind(region.arguments, arguments);
  for (const Instruction& instruction : region.body) visit(instruction);
  return mapped(region.yields);
}

void Rewriter::visit(const Instruction& instruction) {
  const int outer = builder_.set_location(instruction.location);
  bind(instruction.results, rewrite(instruction));
  builder_.set_location(outer);
}

void Rewriter::bind(std::span<const Value> values, std::span<const Value> copies) {
  for (std::size_t index = 0; index < std::min(values.size(), copies.size()); ++index)
    copies_[values[index].id] = copies[index];
}

Values Rewriter::copy(const Instruction& instruction) {
  if (info(instruction.op).effect == Effect::none) {
    const Type type = source_.type(instruction.result());
    return {builder_.pure(instruction.op, type, mapped(instruction.operands), instruction.attributes)};
  }
  return copy(instruction,
              [&](const Region& region, const Values& arguments) { return inline_region(region, arguments); });
}

Values Rewriter::copy(const Instruction& instruction,
                      const std::function<Values(const Region&, const Values&)>& rewrite_region) {
  Values operands = mapped(instruction.operands);
  if (instruction.op == Op::if_) {
    return builder_.if_(
        operands[0], [&] { return rewrite_region(instruction.regions[0], {}); },
        [&] { return rewrite_region(instruction.regions[1], {}); });
  }
  Instruction result{instruction.op, std::move(operands), instruction.attributes};
  for (const Region& region : instruction.regions) {
    const auto body = [&](const Values& arguments) { return rewrite_region(region, arguments); };
    result.regions.push_back(builder_.region(instruction.op, source_.types_of(region.arguments), body));
  }
  return builder_.add(std::move(result), source_.types_of(instruction.results));
}

Values Rewriter::copy_carrying(const Instruction& instruction, const Values& initial,
                               const std::function<Values(const Region&, const Values&, Values&)>& rewrite_region) {
  const auto count = std::ssize(initial);
  const auto build = [&](const Region& region, const Values& arguments, Values further) {
    Values yields = rewrite_region(region, arguments, further);
    yields.insert(yields.begin() + std::ssize(instruction.results), further.begin(), further.end());
    return yields;
  };
  if (instruction.op == Op::if_) {
    return copy(instruction, [&](const Region& region, const Values&) { return build(region, {}, initial); });
  }
  Instruction loop{instruction.op, joined(mapped(instruction.operands), initial), instruction.attributes};
  const auto carried = std::span(loop.operands).subspan(loop.op == Op::for_ ? 1 : 0);
  const std::vector<Type> types = builder_.types_of(carried);
  for (const Region& region : instruction.regions) {
    loop.regions.push_back(builder_.region(loop.op, types, [&](const Values& all) {
      return build(region, {all.begin(), all.end() - count}, {all.end() - count, all.end()});
    }));
  }
  return builder_.add(std::move(loop), std::span(types).last(instruction.results.size() + count));
}

Value Rewriter::import(Value value) { bug(fmt::format("%{} is used before it is defined", value.id)); }

Value Rewriter::mapped(Value value) { return copies_[value.id] ? copies_[value.id] : import(value); }

Values Rewriter::mapped(std::span<const Value> values) {
  Values result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(mapped(value));
  return result;
}

Extracted extract(const Function& source, const Region& region) {
  const Values captures = free_values({.regions = {region}});
  const Region closed{joined(region.arguments, captures), region.body, region.yields};
  Builder builder(Builder::Mode::optimizing, source.types_of(closed.arguments));
  const Values yields = Rewriter(source, builder).inline_region(closed, Values(builder.arguments()));
  return {builder.finish(yields), captures};
}

}  // namespace lacuna::detail::ir
