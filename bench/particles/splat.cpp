// Adds a value for each of 2^20 particles to a grid of 64^3 floats, on one thread on the CPU.
#include <random>

#include <lacuna/numerics/sampling.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/layout.hpp>

#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

constexpr int particles = 1 << 20;
constexpr int grid_side = 64;

enum class Order { random, by_cell };

/// A few lie beyond the last cell along an axis, and so meet the border.
std::vector<Eigen::Vector3f> positions_in(Order order) {
  std::mt19937 engine(1);
  std::uniform_real_distribution<float> coordinate(0, grid_side);
  std::vector<Eigen::Vector3f> positions(particles);
  for (Eigen::Vector3f& x : positions) x = Eigen::Vector3f::NullaryExpr([&] { return coordinate(engine); });
  const auto cell = [](const Eigen::Vector3f& x) { return std::array{int(x[0]), int(x[1]), int(x[2])}; };
  if (order == Order::by_cell) std::ranges::sort(positions, {}, cell);
  return positions;
}

template <class Splat>
void time_splat(benchmark::State& state, Context& context, Order order, const Splat& splat) {
  const Array<Eigen::Vector3f> x(context, positions_in(order));
  const Array<float> mass(context, std::vector<float>(particles, 1));
  const auto splat_all = kernel(context, "splat", [&] { for_each(x, [&](Int n) { splat(x[n], mass[n]); }); });
  splat_all();
  while (keep_running(state, context)) splat_all();
  state.SetItemsProcessed(state.iterations() * particles);
}

template <Order Arranged>
void splat_to_array(benchmark::State& state) {
  BenchContext context({.threads = 1});
  const Array<float, 3> grid(context, grid_side);
  time_splat(state, context, Arranged, [&](const auto& x, const Float& m) { splat_linear(grid, x, m, Border::clamp); });
}

template <Order Arranged>
void splat_to_field(benchmark::State& state) {
  BenchContext context({.threads = 1});
  Layout<3> layout;
  const auto grid = layout.root().hash().dense(8).place<float>("grid");
  const Tree<3> tree = layout.finalize(context);
  time_splat(state, context, Arranged, [&](const auto& x, const Float& m) { splat_linear(grid, x, m); });
}

template <Order Arranged>
void splat_by_hand(benchmark::State& state) {
  const std::vector<Eigen::Vector3f> x = positions_in(Arranged);
  const std::vector<float> mass(particles, 1);
  std::vector<float> grid(std::size_t{grid_side} * grid_side * grid_side);
  while (state.KeepRunning()) {
    for (int n = 0; n < particles; ++n) {
      int cells[3][2];
      float weights[3][2];
      for (int axis = 0; axis < 3; ++axis) {
        const float low = std::floor(x[n][axis]);
        weights[axis][1] = x[n][axis] - low;
        weights[axis][0] = 1 - weights[axis][1];
        for (int side = 0; side < 2; ++side) cells[axis][side] = std::clamp(int(low) + side, 0, grid_side - 1);
      }
      for (int corner = 0; corner < 8; ++corner) {
        const int i = corner / 4, j = corner / 2 % 2, k = corner % 2;
        grid[(cells[0][i] * grid_side + cells[1][j]) * grid_side + cells[2][k]] +=
            mass[n] * weights[0][i] * weights[1][j] * weights[2][k];
      }
    }
    benchmark::DoNotOptimize(grid.data());
  }
  state.SetItemsProcessed(state.iterations() * particles);
}

const Workloads splats{
    {"splat_linear/random/lacuna", splat_to_array<Order::random>},
    {"splat_linear/random/lacuna_field", splat_to_field<Order::random>},
    {"splat_linear/random/plain", splat_by_hand<Order::random>},
    {"splat_linear/sorted/lacuna", splat_to_array<Order::by_cell>},
    {"splat_linear/sorted/lacuna_field", splat_to_field<Order::by_cell>},
    {"splat_linear/sorted/plain", splat_by_hand<Order::by_cell>},
};

}  // namespace
}  // namespace lacuna::bench
