// Unit masses, spread over 27 cells each, into an empty grid. The `sum` counter is the total mass.
#include "bench/grids/grid.hpp"
#include "bench/grids/particles.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

void splat(const Array<Eigen::Vector3f>& positions, const Field<float, 3>& mass) {
  for_each(positions, [&](Int n) {
    const Vector<float, 3> x = positions[n];
    const Index<3> base = floor_to_int(x - Eigen::Vector3f::Constant(0.5f));
    const Vector<float, 3> distance = x - cast<float>(base);
    const std::array w{spline_weights(distance[0]), spline_weights(distance[1]), spline_weights(distance[2])};
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        for (int k = 0; k < 3; ++k) mass[base + Eigen::Vector3i(i, j, k)] += w[0][i] * w[1][j] * w[2][k];
      }
    }
  });
}

void scatter(benchmark::State& state, bool shuffled) {
  Context context;
  Grid grid(context);
  const Array<Eigen::Vector3f> positions(
      context,
      pool_particles(shuffled) | std::views::transform([](const Position& x) { return Eigen::Vector3f(x.data()); }));
  const auto transfer = kernel(context, "splat", splat);
  transfer(positions, grid.u);
  while (state.KeepRunning()) {
    grid.tree.clear();
    transfer(positions, grid.u);
  }
  state.SetItemsProcessed(state.iterations() * positions.size());
  state.counters["sum"] = sum_of(context, grid.u);
}

const Workloads workloads{
    {"scatter/rows/lacuna", [](auto& state) { scatter(state, false); }},
    {"scatter/shuffled/lacuna", [](auto& state) { scatter(state, true); }},
};

}  // namespace
}  // namespace lacuna::bench
