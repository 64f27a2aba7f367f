#include "tests/simulator/isa/statement.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tests/simulator/isa/rounding.hpp"

namespace lacuna::simulator {

u64 literal_bits(const Argument& literal, Type type) {
  if (!type.is_float()) return literal.bits;
  if (literal.kind == Argument::integer) refuse("an integer literal stands where a floating-point one is needed");
  if (literal.kind == Argument::float32) {
    return type.bits == 32 ? literal.bits : to_bits<double>(from_bits<float>(literal.bits));
  }
  return type.bits == 64 ? literal.bits : to_bits(static_cast<float>(from_bits<double>(literal.bits)));
}

bool Statement::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end()) return false;
  modifiers.erase(found);
  return true;
}

std::optional<int> Statement::take_any(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices) {
    if (take(choice)) return &choice - choices.begin();
  }
  return {};
}

int Statement::take_one(std::initializer_list<std::string_view> choices) {
  const std::optional<int> index = take_any(choices);
  if (!index)
    refuse("{}{} needs one of {}", opcode, fmt::join(modifiers, ""), fmt::join(choices.begin(), choices.end(), " "));
  return *index;
}

Type Statement::take_type() {
  for (const std::string_view modifier : modifiers) {
    if (const std::optional<Type> type = type_named(modifier)) {
      take(modifier);
      return *type;
    }
  }
  refuse("{}{} lacks a type that is simulated", opcode, fmt::join(modifiers, ""));
}

bool Statement::has_float_type() const {
  return !modifiers.empty() && (modifiers.back() == ".f32" || modifiers.back() == ".f64");
}

const Argument& Statement::argument(std::size_t index) {
  if (index >= arguments.size()) refuse("{} has too few operands", opcode);
  taken_arguments_ |= 1U << index;
  return arguments[index];
}

std::span<const Argument> Statement::parts(std::size_t index) {
  const Argument& whole = argument(index);
  return whole.kind == Argument::list ? std::span(whole.elements) : std::span(&whole, 1);
}

Operand Statement::source(const Argument& argument, Type type) {
  switch (argument.kind) {
    case Argument::in_register: return argument.operand;
    case Argument::negated: return temporary([](bool a) { return !a; }, argument.operand);
    case Argument::integer:
    case Argument::float32:
    case Argument::float64: return builder_.constant(literal_bits(argument, type));
    case Argument::variable: return builder_.constant(argument.symbol.address + argument.bits);
    case Argument::name: refuse("unknown name {}", argument.text);
    default: refuse("an operand of {} has the wrong form", opcode);
  }
}

Operand Statement::destination(const Argument& argument) {
  if (argument.kind == Argument::name) refuse("unknown name {}", argument.text);
  if (argument.kind != Argument::in_register) refuse("a destination must be a register");
  return argument.operand;
}

Instruction& Statement::emit(Handler handler, std::initializer_list<Operand> operands) {
  Instruction& instruction = builder_.program.code.emplace_back(pattern);
  instruction.execute = handler;
  std::ranges::copy(operands, instruction.operands.begin());
  return instruction;
}

Instruction& Statement::emit_usual(Handler handler, std::span<const Type> source_types) {
  decltype(Instruction::operands) operands = {destination()};
  for (std::size_t i = 0; i < source_types.size(); ++i) {
    const Operand value = source(i + 1, source_types[i]);
    operands[i + 1] = flushes_sources_ ? emit_flush(*this, builder_.new_register(), value, source_types[i]) : value;
  }
  Instruction& instruction = emit(handler);
  instruction.operands = operands;
  return instruction;
}

void Statement::finish() {
  if (!modifiers.empty()) refuse("{} has the unknown modifier {}", opcode, fmt::join(modifiers, ""));
  if (std::cmp_not_equal(std::popcount(taken_arguments_), arguments.size())) refuse("{} has too many operands", opcode);
  arguments.clear();
  pattern = {};
  taken_arguments_ = 0;
  flushes_sources_ = false;
}

}  // namespace lacuna::simulator
