#include "codegen/passes/variable_table.hpp"

#include "codegen/passes/checked_operation.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::passes {

using namespace ir;

const VariableTable::State& VariableTable::state(std::uint32_t variable) const {
  const State& held = states_[variable];
  if (held.value || held.accumulation) return held;
  fail("{}: a Var is used after the end of the branch or loop that made it; declare it before, and assign to it",
       signature_.names->describe(location));
}

Value VariableTable::value(std::uint32_t variable) const {
  if (state(variable).accumulation) refuse_reduction();
  return states_[variable].value;
}

Values VariableTable::values(Variables variables) const {
  Values result;
  for (const std::uint32_t variable : variables) result.push_back(value(variable));
  return result;
}

void VariableTable::define(const Values& values) {
  for (const Value value : values) states_.push_back({value});
}

void VariableTable::define_result(Op op, Type type, Variables operands) {
  const auto found = std::ranges::find_if(operands, [&](auto each) { return state(each).accumulation.has_value(); });
  if (found == operands.end()) return define({checked_operation(builder_, op, type, values(operands))});
  const int position = static_cast<int>(found - operands.begin());
  const Value other = operands.size() == 2 ? value(operands[1 - position]) : Value{};
  std::optional<Accumulation> next = state(*found).accumulation->after(builder_, op, type, position, other);
  if (!next) refuse_reduction();
  states_.push_back({.accumulation = std::move(next)});
}

void VariableTable::assign(std::uint32_t target, std::uint32_t source) {
  require_in_scope(target);
  const State from = state(source);
  if (!is_reduced(target)) {
    states_[target] = from;
    return;
  }
  if (!from.accumulation || !reductions_.assign(builder_, *states_[target].accumulation, *from.accumulation))
    refuse_reduction();
}

void VariableTable::set(Variables variables, const Values& values) {
  for (std::size_t index = 0; index < variables.size(); ++index) set(variables[index], values[index]);
}

void VariableTable::leave_region(std::size_t first_local) {
  std::fill(states_.begin() + first_local, states_.end(), State{});
  outdate_accumulations();
}

void VariableTable::begin_reductions(std::vector<std::uint32_t> variables) {
  before_reductions_ = values(variables);
  for (const std::uint32_t variable : variables)
    states_[variable] = {.accumulation = Accumulation{variable, builder_.type(value(variable))}};
  reduced_ = std::move(variables);
}

Reductions VariableTable::end_reductions() {
  set(std::exchange(reduced_, {}), before_reductions_);
  return std::exchange(reductions_, {});
}

/// An accumulation that began in one region cannot be completed in another, which runs a different number of times.
void VariableTable::outdate_accumulations() {
  for (const std::uint32_t variable : reduced_) ++states_[variable].accumulation->version;
}

void VariableTable::refuse_reduction() const {
  fail(
      "{}: a parallel loop changes a Var from outside it, and not as a reduction; declare the Var inside the loop, "
      "or only combine into it with one of +=, min, max, && and || and read it after the loop",
      signature_.names->describe(location));
}

}  // namespace lacuna::detail::passes
