#include "codegen/analysis/index_analysis.hpp"

#include <numeric>

namespace lacuna::detail::passes {

using namespace ir;

IndexAnalysis::IndexAnalysis(const Function& function, const Instruction& loop)
    : loop_(loop),
      coordinates_(loop.regions[0].arguments),
      defined_by_(definitions(function)),
      is_varying_(function.types.size()) {
  const auto mark_varying = [&](const Values& values) {
    for (const Value value : values) is_varying_[value.id] = true;
  };
  mark_varying(coordinates_);
  walk(loop.regions[0], [&](const Instruction& instruction) {
    mark_varying(instruction.results);
    for (const Region& region : instruction.regions) mark_varying(region.arguments);
    if (instruction.op == Op::for_) inner_loops_[instruction.regions[0].arguments[0]] = &instruction;
  });
}

bool IndexAnalysis::is_invariant(const IndexForm& form) const {
  return std::ranges::all_of(form.variables(), [&](Value variable) { return is_invariant(variable); });
}

const IndexForm& IndexAnalysis::form_of(Value value) const {
  if (const auto known = forms_.find(value); known != forms_.end()) return known->second;
  IndexForm form = expand(value);
  return forms_[value] = form.is_small() ? std::move(form) : IndexForm(value);
}

/// As a variable, the counter of an inner loop stands for how far it is from that loop's beginning.
IndexForm IndexAnalysis::expand(Value value) const {
  if (const auto inner = inner_loops_.find(value); inner != inner_loops_.end())
    return form_of(inner->second->operands[0]) + IndexForm(value);
  const Instruction* const instruction = definition(value);
  if (instruction == nullptr) return IndexForm(value);
  const auto operand = [&](int position) -> const IndexForm& { return form_of(instruction->operands[position]); };
  switch (instruction->op) {
    case Op::constant: return instruction->attributes.immediate;
    case Op::negate: return operand(0) * -1;
    case Op::add: return operand(0) + operand(1);
    case Op::subtract: return operand(0) - operand(1);
    case Op::multiply: return operand(0) * operand(1);
    case Op::shift_left: {
      const std::int64_t count = operand(1).constant().value_or(-1);
      return count >= 0 && count < 31 ? operand(0) * (std::int64_t{1} << count) : IndexForm(value);
    }
    default: return IndexForm(value);
  }
}

IndexAnalysis::Interval IndexAnalysis::interval_of(Value variable) const {
  if (const auto inner = inner_loops_.find(variable); inner != inner_loops_.end()) {
    const IndexForm skipped = form_of(variable) - IndexForm(variable);
    return {form_of(inner->second->operands[0]) - skipped, form_of(inner->second->operands[1]) - skipped - 1};
  }
  if (definition(variable) != nullptr) return interval_of_result(*definition(variable));
  const std::size_t axis = std::ranges::find(coordinates_, variable) - coordinates_.begin();
  if (axis == coordinates_.size() || loop_.op != Op::parallel_for) return {};
  return {form_of(loop_.operands[axis]), form_of(loop_.operands[coordinates_.size() + axis]) - 1};
}

/// For the operations that bound an index by their right operand: clamps, remainders and masks.
IndexAnalysis::Interval IndexAnalysis::interval_of_result(const Instruction& instruction) const {
  const Op op = instruction.op;
  if (op != Op::min && op != Op::max && op != Op::remainder && op != Op::bit_and) return {};
  const IndexForm& right = form_of(instruction.operands[1]);
  if (!is_invariant(right)) return {};
  if (op == Op::max) return {.low = right};
  if (op == Op::bit_and) return is_never_negative(right) ? Interval{0, right} : Interval{};
  // Following the left operand any further could take exponential time.
  const Instruction* const left = definition(instruction.operands[0]);
  if (op == Op::min) {
    const bool is_clamp = left != nullptr && left->op == Op::max;
    const std::optional<IndexForm> low = is_clamp ? interval_of_result(*left).low : std::nullopt;
    return {low && is_never_negative(right - *low) ? low : std::nullopt, right};
  }
  return is_never_negative(right - 1) ? Interval{1 - right, right - 1} : Interval{};
}

/// Puts an end of its interval in the place of each varying variable, from the latest to the earliest, since an
/// interval refers only to earlier values.
std::optional<IndexForm> IndexAnalysis::bound(IndexForm form, End end) const {
  while (form.is_small()) {
    Values varying = form.variables();
    std::erase_if(varying, [&](Value variable) { return is_invariant(variable); });
    if (varying.empty()) return form;
    const auto [stride, rest] = form.divided_by(varying.back());
    if (!is_invariant(stride)) break;
    const bool rises = is_never_negative(stride);
    if (!rises && !is_never_negative(stride * -1)) break;
    const Interval interval = interval_of(varying.back());
    const std::optional<IndexForm>& extreme = rises == (end == End::high) ? interval.high : interval.low;
    if (!extreme || !extreme->is_small()) break;
    form = stride * *extreme + rest;
  }
  return std::nullopt;
}

/// An extent is never negative, and a loop that runs ends after it begins.
std::optional<std::int64_t> IndexAnalysis::least_value(Value invariant) const {
  for (std::size_t axis = 0; axis < loop_.operands.size() / 2; ++axis) {
    const IndexForm length = form_of(loop_.operands[coordinates_.size() + axis]) - form_of(loop_.operands[axis]);
    if (const auto excess = (length - IndexForm(invariant)).constant(); excess && *excess <= 1) return 1 - *excess;
  }
  const Instruction* const instruction = definition(invariant);
  return instruction != nullptr && instruction->op == Op::extent ? std::optional(0) : std::nullopt;
}

bool IndexAnalysis::is_never_negative(const IndexForm& form) const {
  double least = 0;  // exact wherever its sign is in doubt
  for (const auto& [monomial, coefficient] : form.terms()) {
    auto term = static_cast<double>(coefficient);
    for (const Value variable : monomial) {
      const std::optional<std::int64_t> factor = least_value(variable);
      if (coefficient < 0 || !factor) return false;
      term *= static_cast<double>(*factor);
    }
    least += term;
  }
  return least >= 0;
}

bool IndexAnalysis::differ_by_less(const IndexForm& a, const IndexForm& b, const IndexForm& limit) const {
  const std::optional<IndexForm> high = highest(a);
  const std::optional<IndexForm> low = high ? lowest(b) : std::nullopt;
  return low && is_never_negative(limit - 1 - (*high - *low));
}

/// Either their intervals are apart, or they leave different remainders, as `2 * i` and `2 * j + 1` do.
bool IndexAnalysis::are_never_equal(const IndexForm& a, const IndexForm& b) const {
  std::int64_t divisor = 0;
  for (const IndexForm* form : {&a, &b}) {
    for (const auto& [monomial, coefficient] : form->terms()) {
      const bool varies = std::ranges::any_of(monomial, [&](Value variable) { return !is_invariant(variable); });
      if (varies) divisor = std::gcd(divisor, coefficient);
    }
  }
  const IndexForm difference = a - b;
  for (const auto& [monomial, coefficient] : difference.terms()) {
    if (!monomial.empty()) divisor = std::gcd(divisor, coefficient);
  }
  const std::int64_t offset = difference.constant_term();
  return (divisor == 0 ? offset : offset % divisor) != 0 || differ_by_less(a, b, 0) || differ_by_less(b, a, 0);
}

/// It does if one step along it moves the index further than all the rest can make up for.
bool IndexAnalysis::pins(Value coordinate, IndexForm a, IndexForm b, const Values& pinned) const {
  // Takes the variable out of both, and gives its stride, if that is one invariant in both.
  const auto cancel = [&](Value variable) -> std::optional<IndexForm> {
    IndexForm::Division in_a = a.divided_by(variable);
    IndexForm::Division in_b = b.divided_by(variable);
    if (in_a.quotient != in_b.quotient || !is_invariant(in_a.quotient)) return std::nullopt;
    a = std::move(in_a.remainder);
    b = std::move(in_b.remainder);
    return std::move(in_a.quotient);
  };
  const std::optional<IndexForm> stride = cancel(coordinate);
  if (!stride || *stride == 0) return false;
  for (const Value other : pinned) cancel(other);
  const auto is_beyond_the_rest = [&](const IndexForm& step) {
    return differ_by_less(a, b, step) && differ_by_less(b, a, step);
  };
  return is_beyond_the_rest(*stride) || is_beyond_the_rest(*stride * -1);
}

bool IndexAnalysis::has_one_iteration_at_most(int axis) const {
  const Interval interval = interval_of(coordinates_[axis]);
  return interval.low && (*interval.high - *interval.low).constant().value_or(1) <= 0;
}

bool IndexAnalysis::never_meet(Index a, Index b) const {
  const auto on_some_axis = [&](const auto& holds) {
    return !std::ranges::equal(a, b, [&](Value x, Value y) { return !holds(form_of(x), form_of(y)); });
  };
  if (on_some_axis([&](const auto& x, const auto& y) { return are_never_equal(x, y); })) return true;

  // One pinned coordinate can pin the next: in `i * width + j`, first i and then j.
  Values pinned;
  for (std::size_t before = coordinates_.size(); pinned.size() != before && pinned.size() < coordinates_.size();) {
    before = pinned.size();
    for (int axis = 0; axis < std::ssize(coordinates_); ++axis) {
      const Value coordinate = coordinates_[axis];
      if (std::ranges::count(pinned, coordinate) > 0) continue;
      const auto is_pinned_by = [&](const auto& x, const auto& y) { return pins(coordinate, x, y, pinned); };
      if (has_one_iteration_at_most(axis) || on_some_axis(is_pinned_by)) pinned.push_back(coordinate);
    }
  }
  return pinned.size() == coordinates_.size();
}

bool IndexAnalysis::meet_in_neighbors(Index a, Index b) const {
  const auto meet_after = [&](const std::vector<int>& step) {
    for (std::size_t axis = 0; axis < a.size(); ++axis) {
      IndexForm moved = form_of(a[axis]);
      IndexForm rest = moved;
      for (std::size_t along = 0; along < step.size(); ++along) {
        auto [stride, remainder] = rest.divided_by(coordinates_[along]);
        if (!is_invariant(stride)) return false;
        moved = moved + stride * step[along];
        rest = std::move(remainder);
      }
      if (!is_invariant(rest) || moved != form_of(b[axis])) return false;
    }
    return true;
  };
  // Each step is a number in base 3, whose digits stand for 0, 1 and -1.
  int steps = 1;
  for (std::size_t axis = 0; axis < coordinates_.size(); ++axis) steps *= 3;
  for (int number = 1; number < steps; ++number) {
    std::vector<int> step;
    bool is_possible = true;
    for (int axis = 0, digits = number; axis < std::ssize(coordinates_); ++axis, digits /= 3) {
      step.push_back(digits % 3 == 2 ? -1 : digits % 3);
      is_possible &= step.back() == 0 || !has_one_iteration_at_most(axis);
    }
    if (is_possible && meet_after(step)) return true;
  }
  return false;
}

}  // namespace lacuna::detail::passes
