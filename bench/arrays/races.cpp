// What it costs to check a loop for races: each is timed as it is written, and declared independent.
#include <algorithm>
#include <numeric>
#include <random>

#include <lacuna/lacuna.hpp>

#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

Array<int> permutation(Context& context, int size) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::mt19937(1));
  return {context, numbers};
}

void time_loop(benchmark::State& state, Context& context, const auto& count, const auto& body, bool independent) {
  const auto loop = kernel(context, "loop", [&] { parallel_for(count(), body, {.independent = independent}); });
  loop();
  while (state.KeepRunning()) {
    loop();
    context.synchronize();
  }
}

template <int Size>
void permuted(benchmark::State& state, bool independent) {
  BenchContext context;
  const Array<int> to = permutation(context, Size);
  const Array<float> x(context, Size);
  time_loop(state, context, [&] { return to.extent(0); }, [&](Int n) { x[to[n]] = 1 - x[to[n]]; }, independent);
}

/// Constraints of one colour, each of which moves its own two particles.
void constraints(benchmark::State& state, bool independent) {
  BenchContext context;
  const Array<int> ends = permutation(context, 1 << 20);
  const Array<Eigen::Vector3f> x(context, ends.size());
  const auto project = [&](Int n) {
    const Vector<float, 3> a = x[ends[2 * n]];
    const Vector<float, 3> b = x[ends[2 * n + 1]];
    const Vector<float, 3> shift = (0.5f - 0.5f / (1 + (b - a).norm())) * (b - a);
    x[ends[2 * n]] = a + shift;
    x[ends[2 * n + 1]] = b - shift;
  };
  time_loop(state, context, [&] { return ends.extent(0) / 2; }, project, independent);
}

void red_black(benchmark::State& state, bool independent) {
  BenchContext context;
  const Array<float> x(context, 1 << 22);
  const auto relax = [&](Int i) { if_(i % 2 == 1, [&] { x[i] = 0.5f * (x[i - 1] + x[i + 1]); }); };
  time_loop(state, context, [&] { return x.extent(0) - 1; }, relax, independent);
}

void permuted_field(benchmark::State& state, bool independent) {
  BenchContext context;
  const Array<int> to = permutation(context, 1 << 20);
  Layout<2> layout;
  const auto u = layout.root().pointer(128).dense(8).place<float>("u");
  const Tree<2> tree = layout.finalize(context);
  const auto flip = [&](Int n) {
    const Index<2> p(to[n] >> 10, to[n] & 1023);
    u[p] = 1 - u[p];
  };
  time_loop(state, context, [&] { return to.extent(0); }, flip, independent);
}

const Workloads workloads{
    {"races/permuted/10000/checked", [](auto& state) { permuted<10'000>(state, false); }},
    {"races/permuted/10000/independent", [](auto& state) { permuted<10'000>(state, true); }},
    {"races/permuted/1000000/checked", [](auto& state) { permuted<1'000'000>(state, false); }},
    {"races/permuted/1000000/independent", [](auto& state) { permuted<1'000'000>(state, true); }},
    {"races/permuted/16000000/checked", [](auto& state) { permuted<16'000'000>(state, false); }},
    {"races/permuted/16000000/independent", [](auto& state) { permuted<16'000'000>(state, true); }},
    {"races/constraints/checked", [](auto& state) { constraints(state, false); }},
    {"races/constraints/independent", [](auto& state) { constraints(state, true); }},
    {"races/red_black/checked", [](auto& state) { red_black(state, false); }},
    {"races/red_black/independent", [](auto& state) { red_black(state, true); }},
    {"races/field/checked", [](auto& state) { permuted_field(state, false); }},
    {"races/field/independent", [](auto& state) { permuted_field(state, true); }},
};

}  // namespace
}  // namespace lacuna::bench
