#include "codegen/lower/assumptions.hpp"

#include "codegen/lower/lower_field.hpp"

namespace lacuna::detail::passes {
namespace {

/// A `load` or an `is_active` with `count` results, by the general path and with nothing remembered.
Values by_walk(TaskBuilder& code, Op op, int resource, const Point& coordinates, std::size_t count, Value fits = {}) {
  const ir::Instruction access{.op = op, .attributes = {.resource = resource}, .results = Values(count)};
  return lower_field_access(code, access, coordinates, {}, {.may_activate = true, .along_row = false, .fits = fits});
}

Expression is_in_box(TaskBuilder& code, const Point& coordinates) {
  Expression inside = code.always();
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const Expression begin = code.input(code.task.bounds[axis], Type::i32);
    const Expression end = code.input(code.task.bounds[coordinates.size() + axis], Type::i32);
    inside = inside & !(coordinates[axis] < begin) & (coordinates[axis] < end);
  }
  return inside;
}

Expression are_equal_or_both_nan(Expression a, Expression b) { return a.equals(b) | !(a.equals(a) | b.equals(b)); }

}  // namespace

void assume_in_loop(TaskBuilder& code, const ir::Instruction& loop, const Point& coordinates) {
  const auto is_in_loop = [&]() -> Value {
    if (loop.op == Op::parallel_for) return is_in_box(code, coordinates);
    return by_walk(code, Op::is_active, loop.attributes.resource, coordinates, 1)[0];
  };
  code.assume(is_in_loop, coordinates);
}

void assume_same_as_walk(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                         const Values& values, const Values& guards) {
  const auto is_same = [&]() -> Value {
    const Op question = access.op == Op::is_active ? Op::is_active : Op::load;
    const Values walked =
        by_walk(code, question, access.attributes.resource, coordinates, values.size(), all_hold(code, guards));
    Expression same = code.always();
    for (std::size_t index = 0; index < values.size(); ++index)
      same = same & are_equal_or_both_nan(code(values[index]), code(walked[index]));
    return same;
  };
  code.assume(is_same, coordinates);
}

}  // namespace lacuna::detail::passes
