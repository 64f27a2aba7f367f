#include "codegen/lower/gpu/gpu_loops.hpp"

namespace lacuna::detail::passes {
namespace {

/// The launch refuses a loop whose count would overflow, but cannot see bounds that an earlier task computes on the
/// GPU.
Expression checked_count(TaskBuilder& code, const Point& extents) {
  Expression count = extents[0];
  Expression roughly = extents[0].as(Type::f64);
  for (const Expression& extent : std::span(extents).subspan(1)) {
    count = count * extent;
    roughly = roughly * extent.as(Type::f64);
  }
  const auto is_local = [](const Input& bound) { return bound.kind == Input::Kind::local; };
  if (extents.size() == 1 || std::ranges::none_of(code.task.bounds, is_local)) return count;
  const Expression fits = roughly < code.constant(Type::i64, Task::most_iterations).as(Type::f64);
  code.check(FaultKind::too_many_iterations, fits, -1, {});
  return fits.select(count, code.constant(Type::i64, 0));
}

}  // namespace

void build_gpu_range(TaskBuilder& code, const LoopBody& body) {
  const std::vector<Input>& bounds = code.task.bounds;
  const int axes = static_cast<int>(bounds.size()) / 2;
  Point begins;
  Point extents;
  for (int axis = 0; axis < axes; ++axis) {
    begins.push_back(code.input(bounds[axis], Type::i32));
    const Expression end = code.input(bounds[axes + axis], Type::i32);
    extents.push_back((end.as(Type::i64) - begins[axis].as(Type::i64)).apply(Op::max, 0));
  }
  const Expression count = checked_count(code, extents);

  const auto build_iteration = [&](Expression iteration) {
    code.iteration = iteration;
    Values coordinates(axes);
    for (int axis = axes - 1; axis >= 0; --axis) {
      const Expression rest = axis == 0 ? code.constant(Type::i64, 0) : iteration / extents[axis];
      coordinates[axis] = begins[axis] + (iteration - rest * extents[axis]).as(Type::i32);
      iteration = rest;
    }
    body.iteration(coordinates);
  };
  const GpuTask& gpu = *code.task.gpu;
  const Expression stride = code.argument(GpuTask::blocks) * gpu.items_a_step;
  code.for_every(code.argument(GpuTask::block) * gpu.items_a_step, stride, count, [&](Expression first) {
    const Expression own = first + code.argument(GpuTask::thread).as(Type::i64);
    if (gpu.items_a_step == gpu.threads) return code.builder.when(own < count, [&] { build_iteration(own); });
    const Expression end = (first + gpu.items_a_step).apply(Op::min, count);
    code.for_every(own, code.constant(Type::i64, gpu.threads), end, build_iteration);
    body.after_step();
  });
}

}  // namespace lacuna::detail::passes
