// The value of a stencil at a cell, and the cells at which it needs no border.
#include <ranges>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "numerics/differences/captures.hpp"

namespace lacuna::detail::differences {
namespace {

bool may_be_redirected(const Term& term) { return term.source() != nullptr && term.source()->clamps_or_wraps(); }

/// Whether none of the reads that may be redirected crosses its border.
Bool is_clear_of_borders(const Discretized& stencil, Variables cell) {
  struct Reach {
    const Source* source;
    Offset low;
    Offset high;
  };
  std::vector<Reach> reaches;
  for (const Term& term : stencil.terms | std::views::filter(may_be_redirected)) {
    auto reach = std::ranges::find(reaches, term.source(), &Reach::source);
    if (reach == reaches.end()) reach = reaches.insert(reach, {term.source(), term.offset, term.offset});
    std::ranges::transform(reach->low, term.offset, reach->low.begin(), std::ranges::min);
    std::ranges::transform(reach->high, term.offset, reach->high.begin(), std::ranges::max);
  }
  Bool is_clear = true;
  for (const auto& [source, low, high] : reaches) {
    Offset span;
    std::ranges::transform(high, low, span.begin(), std::minus());
    is_clear &= source->contains(moved(cell, low), span);
  }
  return is_clear;
}

/// Traces the reads that may be redirected. A read at a clamped or wrapped index cannot be a row load, and its adjoint
/// is an atomic, so one branch confines such indices to the cells near the border.
void trace_redirected_reads(const Discretized& stencil, Variables cell, std::vector<Variable>& values) {
  auto reads = stencil.terms | std::views::filter(may_be_redirected);
  if (reads.empty()) return;
  for (const Term& read : reads) values[read.index] = new_value(read.source()->shape.element);
  const auto read_all = [&](Borders borders) {
    for (const Term& read : reads) {
      assign_value(values[read.index], trace_term(read, {}, cell, borders), read.source()->shape.element);
    }
  };
  if_(is_clear_of_borders(stencil, cell), [&] { read_all(Borders::ignored); }, [&] { read_all(Borders::applied); });
}

}  // namespace

Variable trace_term(const Term& term, Variables operands, Variables cell, Borders borders) {
  if (const Source* source = term.source()) {
    const Position position = moved(cell, term.offset);
    return borders == Borders::applied ? source->read(position) : source->read_without_border(position);
  }
  if (const auto* pick = std::get_if<Term::Pick>(&term.action)) return operands[0] + pick->component;
  if (const auto* call = std::get_if<Term::Call>(&term.action)) {
    return copy_together((*call->formula)(copy_together(operands)));
  }
  if (const auto* constant = std::get_if<Term::Constant>(&term.action)) {
    const DefaultFloatingPoint mode;
    return term.type == ScalarType::f32 ? variable_as<float>(constant->value) : variable_as<double>(constant->value);
  }
  const Op op = std::get<Term::Arithmetic>(term.action).op;
  return operands.size() == 1 ? record_operation(op, term.type, {operands[0]})
                              : record_operation(op, term.type, {operands[0], operands[1]});
}

std::vector<Variable> trace_components(const Discretized& stencil, Variables cell, Borders borders) {
  std::vector<Variable> values(stencil.terms.size());
  Captures captures(cell);
  if (borders == Borders::applied) trace_redirected_reads(stencil, cell, values);
  std::vector<Variable> chosen;
  const auto choose = [&](const Terms& terms) {
    chosen.clear();
    for (const TermPointer& term : terms) chosen.push_back(values[term->index]);
  };
  for (const Term& term : stencil.terms) {
    if (borders == Borders::applied && may_be_redirected(term)) continue;
    choose(term.operands);
    values[term.index] = captures.trace(term, chosen, borders);
  }
  captures.require_uniform();
  choose(stencil.components);
  return chosen;
}

Variable value_at(const Handle& stencil, Variables cell) {
  return copy_together(trace_components(discretized(stencil), cell, Borders::applied));
}

Bool is_interior(const Handle& stencil, Variables cell) {
  Bool inside = true;
  for (const Term& term : discretized(stencil).terms) {
    if (term.source() == nullptr) continue;
    const Position position = moved(cell, term.offset);
    inside &= term.source()->contains(cell) && term.source()->contains(position);
    if (const FieldHandle* field = term.source()->field())
      inside &= var_of<bool>(record_is_active(field->node(), position));
  }
  return inside;
}

Bounds interior(const Handle& stencil) {
  std::optional<Bounds> common;
  for (const Term& term : discretized(stencil).terms) {
    const std::optional<Bounds> own = term.source() != nullptr ? term.source()->bounds() : std::nullopt;
    if (!own) continue;
    if (!common) common = own;
    for (int axis = 0; axis < max_axes; ++axis) {
      const std::int64_t offset = term.offset[axis];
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
