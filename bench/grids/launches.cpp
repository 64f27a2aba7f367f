// What a kernel costs beside its loops.
#include "bench/grids/grid.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

void launch_nothing(benchmark::State& state) {
  BenchContext context;
  const auto nothing = kernel(context, "nothing", [] {});
  nothing();
  while (keep_running(state, context)) nothing();
}

void launch_on_one_block(benchmark::State& state) {
  BenchContext context;
  const Grid grid(context);
  grid.u.write_box({{0, 0, 0}, {8, 8, 8}}, std::vector(512, 1.0F));
  const auto sweep = seven_point_sweep(context);
  sweep(grid.u, grid.v);
  while (keep_running(state, context)) sweep(grid.u, grid.v);
}

/// Advects a staggered velocity, with 21 samples, on one cell. Nearly all the time goes to tracing.
void launch_long_kernel(benchmark::State& state) {
  using Point = Vector<float, 3>;
  BenchContext context;
  Layout<3> layout;
  const Node<3> cells = layout.root().hash().bitmasked(8);
  const auto wind = cells.place<Eigen::Vector3f>("wind"), next = cells.place<Eigen::Vector3f>("next");
  const Tree<3> tree = layout.finalize(context);
  wind.write({0, 0, 0}, {0.1F, 0.2F, 0.3F});
  const auto half = [](int axis) -> Eigen::Vector3f { return 0.5F * Eigen::Vector3f::Unit(axis); };
  const auto component = [&](const Point& x, int axis) -> Float { return sample_linear(wind, x + half(axis))[axis]; };
  const auto velocity = [&](const Point& x) { return Point(component(x, 0), component(x, 1), component(x, 2)); };
  const auto advect = kernel(context, "advect", [&] {
    for_each(wind, [&](Index<3> p) {
      Point carried;
      for (int axis = 0; axis < 3; ++axis) {
        const Point face = cast<float>(p) - half(axis);
        carried[axis] = component(face - velocity(face - 0.5F * velocity(face)), axis);
      }
      next[p] = carried;
    });
  });
  advect();
  while (keep_running(state, context)) advect();
}

/// The first launch in a new context, so the time includes starting LLVM.
void compile_stencil(benchmark::State& state) {
  while (state.KeepRunning()) {
    BenchContext context;
    const Grid grid(context);
    seven_point_sweep(context)(grid.u, grid.v);
    context.synchronize();
  }
}

const Workloads workloads{
    {"launch/empty", launch_nothing, benchmark::kMicrosecond},
    {"launch/one_block", launch_on_one_block, benchmark::kMicrosecond},
    {"launch/long_kernel", launch_long_kernel, benchmark::kMicrosecond},
    {"compile/stencil", compile_stencil},
};

}  // namespace
}  // namespace lacuna::bench
