#include <algorithm>

#include "codegen/trace/trace.hpp"
#include "core/fail.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {
namespace {

using Step = Record::Step;

Trace& current() {
  Trace* trace = active_trace();
  if (trace != nullptr) return *trace;
  fail("a traced value or access was used outside a kernel; on the host use plain numbers, read and write");
}

template <class Handle>
Variable load(const Handle& handle, Variables index) {
  Trace& trace = current();
  const int resource = trace.bind(handle);
  return trace.add({.step = Step::load, .target = resource}, index, trace.resources()[resource].element.components);
}

void write(Step step, Op combiner, Variable place, Variables components) {
  Trace& trace = current();
  trace.mark_written(place);
  trace.add({.step = step, .op = combiner, .target = static_cast<std::int32_t>(place.number)}, components, 0);
}

}  // namespace

Variable record_zero(ScalarType type) { return current().add({.step = Step::zero, .type = type}, {}, 1); }

Variable record_number(ScalarType type, std::uint64_t word, NumberKind kind) {
  return current().add_number(type, word, kind);
}

Variable record_copy(Variable source) { return current().add({.step = Step::copy}, {&source, 1}, 1); }

void record_assign(Variable target, Variable source) {
  current().add({.step = Step::assign}, std::array{target, source}, 0);
}

Variable record_operation(Op op, ScalarType result, std::initializer_list<Variable> operands) {
  return current().add({.step = Step::operation, .op = op, .type = result}, operands, 1);
}

Variable record_extent(const ArrayHandle& array, int axis) {
  Trace& trace = current();
  (void)array.size(axis);  // checks the axis
  return trace.add({.step = Step::extent, .flag = static_cast<std::uint8_t>(axis), .target = trace.bind(array)}, {}, 1);
}

Variable record_load(const ArrayHandle& array, Variables index) { return load(array, index); }
Variable record_load(const FieldHandle& field, Variables index) { return load(field, index); }

void record_store(Variable place, Variables components) { write(Step::store, Op::add, place, components); }
void record_atomic(Variable place, Op combiner, Variables components) {
  write(Step::atomic, combiner, place, components);
}

void record_append(const std::shared_ptr<EntryLog>& log, Variables position_and_components) {
  Trace& trace = current();
  trace.add({.step = Step::append, .target = trace.bind(log)}, position_and_components, 0);
}

void begin_if(Variable condition, std::source_location where) {
  current().open({.step = Step::if_}, {&condition, 1}, 0, where);
}

void record_else() { current().add({.step = Step::else_}, {}, 0); }

void begin_while(std::source_location where) { current().open({.step = Step::while_}, {}, 0, where); }

void record_while_condition(Variable condition) { current().add({.step = Step::while_condition}, {&condition, 1}, 0); }

Variable begin_for(Variable begin, Variable end, std::source_location where) {
  return current().open({.step = Step::for_}, std::array{begin, end}, 1, where);
}

Variable begin_parallel_for(Variables begins_and_ends, bool independent, std::source_location where) {
  Trace& trace = current();
  const int axes = static_cast<int>(begins_and_ends.size()) / 2;
  if (trace.is_at_top_level()) {
    return trace.open({.step = Step::parallel_for, .flag = independent}, begins_and_ends, axes, where);
  }
  // The bounds are read once, though the body may assign to the variables that hold them.
  std::array<Variable, std::size_t{2} * max_axes> bounds;
  std::ranges::transform(begins_and_ends, bounds.begin(), record_copy);
  Variable first;
  for (int axis = 0; axis < axes; ++axis) {
    const Variable counter =
        trace.open({.step = Step::for_}, std::array{bounds[axis], bounds[axes + axis]}, 1, where, axis > 0);
    if (axis == 0) first = counter;
  }
  return first;
}

Variable begin_for_each(const FieldHandle& field, bool independent, std::source_location where) {
  Trace& trace = current();
  if (!trace.is_at_top_level()) {
    fail("{}: for_each over field '{}' is inside a loop or branch; use a native loop or `if` around it instead",
         trace.describe(), field.name());
  }
  const int resource = trace.bind(field);
  return trace.open({.step = Step::for_each, .flag = independent, .target = resource}, {},
                    trace.resources()[resource].axes, where);
}

void record_end() { current().close(); }

}  // namespace lacuna::detail
