// The value of a stencil at a cell, and the cells at which it needs no border.
#include "numerics/differences/steps.hpp"

#include <ranges>

#include "core/fail.hpp"
#include "core/floating_point.hpp"
#include "numerics/differences/captures.hpp"

namespace lacuna::detail::differences {
namespace {

using Kind = Step::Kind;

bool may_be_redirected(const Step& step) { return step.kind == Kind::read && step.source->clamps_or_wraps(); }

/// Whether none of the reads that may be redirected crosses its border.
Bool is_clear_of_borders(const Steps& steps, Variables cell) {
  struct Reach {
    const Source* source;
    Offset low;
    Offset high;
  };
  std::vector<Reach> reaches;
  for (const Step& step : steps.list | std::views::filter(may_be_redirected)) {
    auto reach = std::ranges::find(reaches, step.source, &Reach::source);
    if (reach == reaches.end()) reach = reaches.insert(reach, {step.source, step.offset, step.offset});
    std::ranges::transform(reach->low, step.offset, reach->low.begin(), std::ranges::min);
    std::ranges::transform(reach->high, step.offset, reach->high.begin(), std::ranges::max);
  }
  Bool is_clear = true;
  for (const auto& [source, low, high] : reaches) {
    Offset span;
    std::ranges::transform(high, low, span.begin(), std::minus());
    is_clear &= source->contains(moved(cell, low), span);
  }
  return is_clear;
}

/// Sets the values of those reads. A read at a computed cell is no row, and its adjoint is an atomic, so one branch
/// keeps them to the cells at the border.
void trace_redirected_reads(const Steps& steps, Variables cell, std::vector<Variable>& values) {
  std::vector<std::size_t> reads;
  for (std::size_t index = 0; index < steps.list.size(); ++index) {
    if (!may_be_redirected(steps.list[index])) continue;
    reads.push_back(index);
    values[index] = new_value(steps.list[index].source->shape.element);
  }
  const auto read_all = [&](Borders borders) {
    for (const std::size_t index : reads) {
      const Step& step = steps.list[index];
      assign_value(values[index], trace_step(step, {}, cell, borders), step.source->shape.element);
    }
  };
  if (reads.empty()) return;
  if_(is_clear_of_borders(steps, cell), [&] { read_all(Borders::ignored); }, [&] { read_all(Borders::applied); });
}

}  // namespace

Variable trace_step(const Step& step, Variables operands, Variables cell, Borders borders) {
  switch (step.kind) {
    case Kind::read: {
      const Position position = moved(cell, step.offset);
      return borders == Borders::applied ? step.source->read(position) : step.source->read_without_border(position);
    }
    case Kind::call: return copy_together((*step.formula)(copy_together(operands)));
    case Kind::pick: return operands[0] + step.component;
    case Kind::number: {
      const DefaultFloatingPoint mode;
      return step.type == ScalarType::f32 ? variable_as<float>(step.number) : variable_as<double>(step.number);
    }
    default:
      return operands.size() == 1 ? record_operation(step.op, step.type, {operands[0]})
                                  : record_operation(step.op, step.type, {operands[0], operands[1]});
  }
}

std::vector<Variable> trace_steps(const Steps& steps, Variables cell, Borders borders) {
  std::vector<Variable> values(steps.list.size());
  Captures captures(cell);
  if (borders == Borders::applied) trace_redirected_reads(steps, cell, values);
  std::vector<Variable> chosen;
  const auto choose = [&](std::span<const int> which) {
    chosen.clear();
    for (const int step : which) chosen.push_back(values[step]);
  };
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Step& step = steps.list[index];
    if (borders == Borders::applied && may_be_redirected(step)) continue;
    choose(step.operands);
    values[index] = captures.trace(step, chosen, borders);
  }
  captures.require_uniform();
  choose(steps.results);
  return chosen;
}

Variable value_at(const Handle& stencil, Variables cell) {
  return copy_together(trace_steps(steps_of(stencil), cell, Borders::applied));
}

Bool is_interior(const Handle& stencil, Variables cell) {
  Bool inside = true;
  for (const Step& step : steps_of(stencil).list) {
    if (step.kind != Kind::read) continue;
    const Position position = moved(cell, step.offset);
    inside &= step.source->contains(cell) && step.source->contains(position);
    if (const FieldHandle* field = step.source->field())
      inside &= var_of<bool>(record_is_active(field->node(), position));
  }
  return inside;
}

Bounds interior(const Handle& stencil) {
  std::optional<Bounds> common;
  for (const Step& step : steps_of(stencil).list) {
    const std::optional<Bounds> own = step.kind == Kind::read ? step.source->bounds() : std::nullopt;
    if (!own) continue;
    if (!common) common = own;
    for (int axis = 0; axis < max_axes; ++axis) {
      const std::int64_t offset = step.offset[axis];
      int& begin = common->begin[axis];
      int& end = common->end[axis];
      begin = std::clamp<std::int64_t>(own->begin[axis] - std::min<std::int64_t>(offset, 0), begin, end);
      end = std::clamp<std::int64_t>(own->end[axis] - std::max<std::int64_t>(offset, 0), begin, end);
    }
  }
  if (!common) fail("this stencil reads no array and no field with a box, so its interior is no box; use is_interior");
  return *common;
}

}  // namespace lacuna::detail::differences
