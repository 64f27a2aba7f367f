// What a kernel costs beside its loops.
#include "bench/grids/grid.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

void launch_nothing(benchmark::State& state) {
  Context context;
  const auto nothing = kernel(context, "nothing", [] {});
  nothing();
  while (state.KeepRunning()) nothing();
}

void launch_on_one_block(benchmark::State& state) {
  Context context;
  const Grid grid(context);
  for (int cell = 0; cell < 512; ++cell) grid.u.write({cell / 64, cell / 8 % 8, cell % 8}, 1);
  const auto sweep = seven_point_sweep(context);
  sweep(grid.u, grid.v);
  while (state.KeepRunning()) sweep(grid.u, grid.v);
}

/// The first launch in a new context, so the time includes starting LLVM.
void compile_stencil(benchmark::State& state) {
  while (state.KeepRunning()) {
    Context context;
    const Grid grid(context);
    seven_point_sweep(context)(grid.u, grid.v);
  }
}

const Workloads workloads{
    {"launch/empty", launch_nothing, benchmark::kMicrosecond},
    {"launch/one_block", launch_on_one_block, benchmark::kMicrosecond},
    {"compile/stencil", compile_stencil},
};

}  // namespace
}  // namespace lacuna::bench
