// A `for_range` with a `break_` becomes a `while` that carries its counter. This finds such counters again.
#pragma once

#include <optional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

using Definitions = std::span<const ir::Instruction* const>;

/// Whether each trip of the `while` adds 1 to the carried value at this position, and does nothing else to it.
inline bool counts_trips(const ir::Instruction& loop, std::size_t position, Definitions defined_by) {
  const ir::Region& test = loop.regions[0];
  const ir::Region& body = loop.regions[1];
  const ir::Instruction* const next = defined_by[body.yields[position].id];
  if (test.yields[position] != test.arguments[position] || next == nullptr || next->op != Op::add) return false;
  const ir::Instruction* const step = defined_by[next->operands[1].id];
  return next->operands[0] == body.arguments[position] && step != nullptr && step->op == Op::constant &&
         step->attributes.immediate == 1;
}

/// In the body of its loop, `value` is at least `begin` and below `end`, which are defined outside the loop.
struct Counter {
  ir::Value value;
  ir::Value begin;
  ir::Value end;
};

/// Of a `for`, or of a `while` whose test includes `counter < end`. Nothing for any other instruction.
inline std::optional<Counter> counter_of(const ir::Instruction& loop, Definitions defined_by) {
  if (loop.op == Op::for_) return Counter{loop.regions[0].arguments[0], loop.operands[0], loop.operands[1]};
  if (loop.op != Op::while_) return std::nullopt;
  const ir::Values& carried = loop.regions[0].arguments;
  for (ir::Values conditions{loop.regions[0].yields.back()}; !conditions.empty();) {
    const ir::Instruction* const condition = defined_by[conditions.back().id];
    conditions.pop_back();
    if (condition != nullptr && condition->op == Op::bit_and)
      conditions = ir::joined(std::move(conditions), condition->operands);
    if (condition == nullptr || condition->op != Op::less) continue;
    const std::size_t position = std::ranges::find(carried, condition->operands[0]) - carried.begin();
    if (position < carried.size() && counts_trips(loop, position, defined_by) &&
        std::ranges::binary_search(ir::free_values(loop), condition->operands[1]))
      return Counter{loop.regions[1].arguments[position], loop.operands[position], condition->operands[1]};
  }
  return std::nullopt;
}

}  // namespace lacuna::detail::passes
