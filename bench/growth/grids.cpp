// A unit is an active cell, a particle or an element.
#include "bench/grids/grid.hpp"
#include "bench/grids/splat.hpp"
#include "bench/growth/growth.hpp"

namespace lacuna::bench {
namespace {

/// Two fields, with room for the largest shape.
template <class T>
struct Unbounded {
  explicit Unbounded(Context& context, const FieldOptions<T>& options = {})
      : u(cells.place<T>("u", options)), v(cells.place<T>("v", options)), tree(layout.finalize(context)) {}

  [[nodiscard]] double count() const { return static_cast<double>(tree.active_count(cells)); }

  Layout<3> layout;
  Node<3> cells = layout.root().hash().pointer(16).bitmasked(8);
  Field<T, 3> u;
  Field<T, 3> v;
  Tree<3> tree;
};

/// A shell keeps its thickness.
Shape scaled(const Shape& shape, double scale) {
  const bool is_ball = shape.inner == 0;
  const auto outer = static_cast<int>(std::lround(shape.outer * (is_ball ? std::cbrt(scale) : std::sqrt(scale))));
  return {is_ball ? 0 : shape.inner + outer - shape.outer, outer};
}

/// The seven-point sweep of `value(i, j, k)` on the host, where cells outside the shape are zero.
auto swept(const Shape& shape, auto value) {
  return [=](int i, int j, int k) {
    const auto u = [&](int di, int dj, int dk) {
      return shape.holds(i + di, j + dj, k + dk) ? static_cast<double>(value(i + di, j + dj, k + dk)) : 0.0;
    };
    return 0.4 * u(0, 0, 0) + 0.1 * (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1));
  };
}

/// Compares one cell in about a thousand, throughout the shape.
void require_near(const Field<float, 3>& field, const Shape& shape, const auto& expected, const std::string& what) {
  std::size_t visited = 0;
  shape.for_each([&](int i, int j, int k) {
    if (visited++ % 1009 == 0) require(std::abs(field.read({i, j, k}) - expected(i, j, k)) < 1e-5, what);
  });
}

void stencil(benchmark::State& state, const Shape& shape) {
  BenchContext context;
  const Unbounded<float> grid(context);
  fill(context, grid.u, shape);
  const auto sweep = seven_point_sweep(context);
  measure(state, context, {[&] { sweep(grid.u, grid.v); }, grid.count(), grid.count()});
  require_near(grid.v, shape, swept(shape, Shape::value_at<int>), "the sweep");
}

void reduce(benchmark::State& state, const Shape& shape) {
  BenchContext context;
  const Unbounded<float> grid(context);
  fill(context, grid.u, shape);
  double total = 0;
  measure(state, context, {[&] { total = sum_of(context, grid.u); }, grid.count(), grid.count()});
  double expected = 0;  // exact in any order, as the values are sixty-fourths
  shape.for_each([&](int i, int j, int k) { expected += Shape::value_at(i, j, k); });
  require(total == expected, "the sum");
}

void scatter(benchmark::State& state, double scale) {
  BenchContext context;
  Unbounded<float> grid(context);
  const Array<Eigen::Vector3f> positions = array_of(context, pool_particles(false, scaled(pool, scale)));
  const auto transfer = kernel(context, "splat", splat);
  const auto run = [&] {
    grid.tree.clear();
    transfer(positions, grid.u);
  };
  const auto count = static_cast<double>(positions.size());
  measure(state, context, {run, count, count});
  require(std::abs(sum_of(context, grid.u) / count - 1) < 1e-5, "the mass");
}

void poisson(benchmark::State& state, double scale) {
  BenchContext context;
  const Unbounded<double> grid(context);
  fill(context, grid.v, scaled(pool, scale));
  const auto run = [&] { require(solve_poisson(grid.u, grid.v, {.tolerance = 1e-6}).ok(), "the pressure"); };
  measure(state, context, {run, grid.count(), grid.count()});
}

void gradient(benchmark::State& state, double scale) {
  BenchContext context;
  const Unbounded<float> grid(context, {.differentiable = true, .tangents = false});
  const Shape shape = scaled(ball, scale);
  fill(context, grid.u, shape);
  const Scalar<float> loss(context, {.differentiable = true});
  const auto sweep = seven_point_sweep(context);
  const auto weigh =
      kernel(context, "weigh", [&] { for_each(grid.v, [&](Index<3> p) { loss += grid.v[p] * grid.v[p]; }); });
  const auto run = [&] {
    Tape tape(context);
    tape.record([&] {
      sweep(grid.u, grid.v);
      weigh();
    });
    tape.backward(loss);
  };
  measure(state, context, {run, grid.count(), grid.count()});
  // The sweep is symmetric, and so is its own adjoint.
  const auto twice = [](int i, int j, int k) { return 2 * Shape::value_at(i, j, k); };
  require_near(grid.u.grad(), shape, swept(shape, swept(shape, twice)), "the gradient");
}

void arrays(benchmark::State& state, double scale) {
  BenchContext context;
  const double count = scale * (1 << 24);
  Array<float> x(context, static_cast<int>(count), {.differentiable = true});
  x.assign(cast<float>(arange(context, static_cast<int>(count)) % 1000) / 1000);
  const auto run = [&] {
    Scalar<float> total;
    Tape tape(context);
    tape.record([&] { total = sum(sin(x) * exp(-x * x) + sqrt(x + 1)); });
    tape.backward(total);
  };
  measure(state, context, {run, count, count});
  require(std::abs(x.grad().read(500) - 0.7183333) < 1e-5, "the gradient");
}

const bool registered =
    at_two_sizes("stencil/shell", [](auto& state, double scale) { stencil(state, scaled(shell, scale)); }) &&
    at_two_sizes("stencil/ball", [](auto& state, double scale) { stencil(state, scaled(ball, scale)); }) &&
    at_two_sizes("reduce/shell", [](auto& state, double scale) { reduce(state, scaled(shell, scale)); }) &&
    at_two_sizes("reduce/ball", [](auto& state, double scale) { reduce(state, scaled(ball, scale)); }) &&
    at_two_sizes("scatter", scatter) && at_two_sizes("poisson", poisson) && at_two_sizes("gradient", gradient) &&
    at_two_sizes("arrays", arrays);

}  // namespace
}  // namespace lacuna::bench
