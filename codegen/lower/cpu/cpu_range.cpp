#include "codegen/lower/cpu/cpu_loops.hpp"

namespace lacuna::detail::passes {

void build_cpu_range(TaskBuilder& code, const LoopBody& body) {
  const int axes = static_cast<int>(code.task.bounds.size()) / 2;
  const int last = axes - 1;
  const int lanes = code.task.lanes;
  const auto begin = [&](int axis) { return code.input(code.task.bounds[axis], Type::i32); };
  const auto extent = [&](int axis) {
    return code.input(code.task.bounds[axes + axis], Type::i32).as(Type::i64) - begin(axis).as(Type::i64);
  };
  const Expression segment_length = code.input({Input::Kind::segment_length}, Type::i64);
  const Expression segments = (extent(last) + segment_length - 1) / segment_length;

  code.builder.for_(code.argument(Task::begin), code.argument(Task::end), [&](Value item) {
    Values coordinates(axes);
    Expression row = code(item) / segments;
    for (int axis = last - 1; axis >= 0; --axis) {
      coordinates[axis] = begin(axis) + (axis == 0 ? row : row % extent(axis)).as(Type::i32);
      row = row / extent(axis);
    }
    const Expression first = (axes == 1 ? code(item) : code(item) % segments) * segment_length;
    const Expression count = segment_length.apply(Op::min, extent(last) - first).as(Type::i32);
    const Expression start = begin(last) + first.as(Type::i32);

    code.builder.for_(code.constant(Type::i32, 0), (count + (lanes - 1)) / lanes, [&](Value step) {
      const Expression offset = code(step) * lanes + code.lane();
      coordinates[last] = start + offset;
      code.builder.when(lanes == 1 ? code.always() : offset < count, [&] { body.iteration(coordinates); });
    });
  });
}

}  // namespace lacuna::detail::passes
