// Other stencils, types and layouts on `shell`, each beside a plain copy of as many bytes as its blocks hold.
#include <tbb/parallel_for.h>

#include <chrono>

#include "bench/grids/grid.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

enum class Top { pointers, hash };

template <class T>
void average(const Field<T, 3>& u, const Field<T, 3>& v, int points) {
  for_each(u, [&](const Index<3>& p) {
    Var<T> sum = 0;
    for (int index = 0; index < 27; ++index) {
      const Eigen::Vector3i offset(index / 9 - 1, index / 3 % 3 - 1, index % 3 - 1);
      if (points == 27 || offset.squaredNorm() <= 1) sum += u[p + offset];
    }
    v[p] = sum * (T{1} / points);
  });
}

double seconds_of(Context& context, const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  context.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// By the driver on a GPU, and by all the threads on the CPU.
template <class T>
std::function<void()> plain_copy(Context& context, std::int64_t count) {
  if (context.device() == Device::cuda) {
    return [source = Array<T>(context, count), target = Array<T>(context, count)] { target.assign(source); };
  }
  return [source = std::vector<T>(count, 1), target = std::vector<T>(count, 1)]() mutable {
    using Range = tbb::blocked_range<std::size_t>;
    tbb::parallel_for(Range(0, source.size(), 1 << 15), [&](const Range& part) {
      for (std::size_t index = part.begin(); index < part.end(); ++index) target[index] = source[index];
    });
  };
}

/// The copy takes turns with the sweep, so that both meet the same machine.
template <class T>
void sweep(benchmark::State& state, Top top, int block, int points) {
  BenchContext context;
  Layout<3> layout;
  const Node<3> blocks = top == Top::hash ? layout.root().hash() : layout.root().pointer(64 / block).pointer(16);
  const Node<3> cells = blocks.bitmasked(block);
  const auto u = cells.place<T>("u");
  const auto v = cells.place<T>("v");
  const Tree<3> tree = layout.finalize(context);
  fill(context, u, shell);
  const auto smooth = kernel(context, "average", [&] { average(u, v, points); });
  smooth();

  const auto copy = plain_copy<T>(context, tree.active_count(blocks) * block * block * block);
  double sweeping = 0;
  double copying = 0;
  while (keep_running(state, context)) {
    const double seconds = seconds_of(context, smooth);
    state.PauseTiming();
    sweeping += seconds;
    copying += seconds_of(context, copy);
    state.ResumeTiming();
  }
  state.counters["times_a_copy"] = sweeping / copying;
}

const Workloads workloads{
    {"average/pointer", [](auto& state) { sweep<float>(state, Top::pointers, 8, 7); }},
    {"average/hash", [](auto& state) { sweep<float>(state, Top::hash, 8, 7); }},
    {"average/27_points", [](auto& state) { sweep<float>(state, Top::pointers, 8, 27); }},
    {"average/double", [](auto& state) { sweep<double>(state, Top::pointers, 8, 7); }},
    {"average/blocks_of_4", [](auto& state) { sweep<float>(state, Top::pointers, 4, 7); }},
};

}  // namespace
}  // namespace lacuna::bench
