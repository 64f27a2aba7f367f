#include "codegen/analysis/row_motion.hpp"

#include <cstdlib>

#include "codegen/analysis/counters.hpp"

namespace lacuna::detail::passes {

using namespace ir;

namespace {

constexpr std::int64_t steepest_slope = 1 << 12;
/// The ends of an interval are summed in 64 bits, which this many operations cannot overflow.
constexpr int widest_spread = 16;
/// A shorter period would leave most gangs with a border in them.
constexpr std::int64_t shortest_period = 63;

}  // namespace

RowMotion::RowMotion(const Function& function, const Instruction& loop, Rows rows, Pieces pieces)
    : function_(function),
      follows_pieces_(pieces == Pieces::followed),
      defined_by_(definitions(function)),
      motions_(function.types.size(), Motion{}) {
  const Region& body = loop.regions[0];
  for (const Value coordinate : body.arguments) motions_[coordinate.id]->spread = rows == Rows::all ? 1 : 0;
  motions_[body.arguments.back().id] = Motion{.slope = 1, .follows_row = true};
  walk(body, [&](const Instruction& instruction) {
    for (const Value result : instruction.results) motions_[result.id] = find(instruction);
    for (const Region& region : instruction.regions) {
      for (const Value argument : region.arguments) motions_[argument.id].reset();
    }
    const std::optional<Counter> counter = counter_of(instruction, defined_by_);
    if (!counter || function.type(counter->value) != Type::i32) return;
    const std::optional<Motion> begin = of(counter->begin);
    const std::optional<Motion> end = of(counter->end);
    if (begin && end && begin->slope == end->slope)
      motions_[counter->value.id] = {begin->slope, 1, begin->follows_row || end->follows_row};
  });
}

bool RowMotion::are_known(std::span<const Value> values) const {
  return std::ranges::all_of(values, [&](Value value) { return of(value).has_value(); });
}

std::optional<std::int64_t> RowMotion::constant_of(Value value) const {
  const Instruction* const definition = defined_by_[value.id];
  if (definition == nullptr || definition->op != Op::constant) return std::nullopt;
  return definition->attributes.immediate;
}

std::optional<Motion> RowMotion::find(const Instruction& instruction) {
  if (info(instruction.op).effect != Effect::none || !are_known(instruction.operands)) return std::nullopt;
  Motion inputs;
  bool is_still = true;
  for (const Value operand : instruction.operands) {
    is_still &= of(operand)->is_still();
    inputs.spread = std::max(inputs.spread, of(operand)->spread);
    inputs.follows_row |= of(operand)->follows_row;
  }
  if (is_still) return inputs;
  if (function_.type(instruction.operands.back()) != Type::i32 || inputs.spread >= widest_spread) return std::nullopt;
  std::optional<Motion> result = find_linear(instruction);
  if (result && std::abs(result->slope) > steepest_slope) return std::nullopt;
  if (!result && follows_pieces_) result = find_piece(instruction);
  if (!result) return std::nullopt;
  const bool is_quotient = instruction.op == Op::divide || instruction.op == Op::shift_right;
  return Motion{result->slope, inputs.spread > 0 && !is_quotient ? inputs.spread + 1 : 0, inputs.follows_row};
}

std::optional<Motion> RowMotion::find_linear(const Instruction& instruction) const {
  const std::int64_t left = of(instruction.operands.front())->slope;
  const std::int64_t right = of(instruction.operands.back())->slope;
  const std::optional<std::int64_t> constant = constant_of(instruction.operands.back());
  switch (instruction.op) {
    case Op::negate: return Motion{-left};
    case Op::add: return Motion{left + right};
    case Op::subtract: return Motion{left - right};
    case Op::multiply:
      if (constant) return Motion{left * *constant};
      [[fallthrough]];
    case Op::min:
    case Op::max: return left == 0 && right == 0 ? std::optional(Motion{}) : std::nullopt;
    case Op::select: return of(instruction.operands[1])->slope == right ? std::optional(Motion{right}) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Motion> RowMotion::find_piece(const Instruction& instruction) {
  const Values& operands = instruction.operands;
  const auto piece = [&](int kept, std::int64_t slope) {
    pieces_[&instruction] = kept;
    return Motion{slope};
  };
  if (instruction.op == Op::select) {
    // The other side is a border's: a constant, or a mirror image.
    const auto rank = [&](int side) { return std::pair(of(operands[side])->slope != 0, of(operands[side])->slope); };
    const int kept = rank(1) > rank(2) ? 1 : 2;
    return piece(kept, of(operands[kept])->slope);
  }
  if (operands.size() != 2) return std::nullopt;
  const int moving = of(operands[0])->slope != 0 ? 0 : 1;
  const Motion motion = *of(operands[moving]);
  if (motion.slope == 0 || !of(operands[1 - moving])->is_still()) return std::nullopt;
  if (instruction.op == Op::min || instruction.op == Op::max) return piece(moving, motion.slope);
  if (is_comparison(instruction.op)) return motion.spread == 0 ? std::optional(piece(moving, 0)) : std::nullopt;

  const std::optional<std::int64_t> constant = constant_of(operands[1]);
  std::int64_t period = constant.value_or(INT32_MAX);
  if (instruction.op == Op::shift_right) period = period >= 0 && period < 31 ? std::int64_t{1} << period : 0;
  if (moving != 0 || period < shortest_period * std::abs(motion.slope)) return std::nullopt;
  switch (instruction.op) {
    case Op::divide:
    case Op::shift_right: return piece(0, 0);
    case Op::bit_and:
      if (constant && (period & (period + 1)) != 0) return std::nullopt;
      [[fallthrough]];
    case Op::remainder: return piece(0, motion.slope);
    default: return std::nullopt;
  }
}

}  // namespace lacuna::detail::passes
