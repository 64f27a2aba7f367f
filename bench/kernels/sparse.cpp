// Kernels on fields of several layouts. The peers keep a dense cube around the active cells.
#include "bench/kernels/ball.hpp"
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"
#include "bench/kernels/trilinear.hpp"

namespace lacuna::bench {
namespace {

template <int Side, MakeCells Cells>
void laplacian(Trial& trial) {
  Layout<3> layout;
  const Node<3> cells = Cells(layout);
  const auto u = cells.place<float>("u"), v = cells.place<float>("v");
  const Tree<3> tree = layout.finalize(trial.context);
  std::vector<float> a = Ball<Side>::fill(u, 1), b(a.size());
  const auto step = trial.kernel([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1) -
                   6 * u(i, j, k);
    });
  });
  trial.time(step, [&] {
    Ball<Side>::for_cells([&](int p) {
      b[p] = a[p - Side * Side] + a[p + Side * Side] + a[p - Side] + a[p + Side] + a[p - 1] + a[p + 1] - 6 * a[p];
    });
  });
  Trial::compare(Ball<Side>::cube_of(v), b);
}

void divergence(Trial& trial) {
  constexpr int n = 100;
  using Eigen::Vector3d;
  Layout<3> layout;
  const Node<3> cells = hash_bitmasked(layout);
  const auto u = cells.place<Vector3d>("u");
  const auto outflow = cells.place<double>("outflow");
  const Tree<3> tree = layout.finalize(trial.context);
  const std::vector<Vector3d> a = Ball<n>::fill(u, 1);
  const auto step = trial.kernel([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      outflow(i, j, k) = u(i + 1, j, k).x() + u(i, j + 1, k).y() + u(i, j, k + 1).z() - u(i, j, k).sum();
    });
  });
  std::vector<double> b(a.size());
  trial.time(step, [&] {
    Ball<n>::for_cells(
        [&](int p) { b[p] = a[p + n * n].x() + a[p + n].y() + a[p + 1].z() - (a[p].x() + a[p].y() + a[p].z()); });
  });
  Trial::compare(Ball<n>::cube_of(outflow), b, 1e-12);
}

void advect(Trial& trial) {
  constexpr int n = 100;
  Layout<3> layout;
  const Node<3> cells = pointer_bitmasked(layout);
  const auto u = cells.place<float>("u"), v = cells.place<float>("v");
  const auto wind = cells.place<Vector3f>("wind");
  const Tree<3> tree = layout.finalize(trial.context);
  std::vector<float> a = Ball<n>::fill(u, 1), b(a.size());
  const std::vector<Vector3f> w = Ball<n>::fill(wind, 2, -0.3, 1.4);
  const auto step = trial.kernel(
      [&] { for_each(u, [&](Index<3> p) { v[p] = sample_linear(u, Vector<float, 3>(cast<float>(p) - wind[p])); }); });
  trial.time(step, [&] {
    plain::outer_for(0, n, [&](int plane) {
      Ball<n>::for_runs(plane, [&](int i, int j, int first, int last) {
        plain::simd_for(first, last, [&](int k) {
          const int p = Ball<n>::place(i, j, k);
          b[p] = plain::Trilinear<n>(i - w[p].x(), j - w[p].y(), k - w[p].z()).sample(a.data());
        });
      });
    });
  });
  Trial::compare(Ball<n>::cube_of(v), b);
}

void sample(Trial& trial) {
  constexpr int n = 48;
  Layout<3> layout;
  const auto u = hash_dense(layout).place<float>("u");
  const Tree<3> tree = layout.finalize(trial.context);
  const std::vector<float> a = Ball<n>::fill(u, 1);
  const std::vector<Vector3f> points = particles(n, 4, Order::sorted);
  const int count = static_cast<int>(points.size());
  const Array<Vector3f> x(trial.context, points);
  const Array<float> value(trial.context, count);
  const auto step =
      trial.kernel([&] { for_each(x, [&](Int i) { value[i] = sample_linear(u, Vector<float, 3>(x[i])); }); });
  std::vector<float> out(count);
  trial.time(step, [&] {
    plain::flat_for(0, count, [&](int i) { out[i] = plain::Trilinear<n>(points[i]).sample(a.data()); });
  });
  Trial::compare(value, out);
}

/// The tree is cleared and grows again each time.
template <MakeCells Cells, Order Particles>
void splat(Trial& trial) {
  constexpr int n = 48;
  Layout<3> layout;
  const auto mass = Cells(layout).place<float>("mass");
  Tree<3> tree = layout.finalize(trial.context);
  const std::vector<Vector3f> points = particles(n, 4, Particles);
  const Array<Vector3f> x(trial.context, points);
  const auto spread = trial.kernel(
      [&] { for_each(x, [&](Int i) { for_corners(x[i], [&](Index<3> p, Float weight) { mass[p] += weight; }); }); });
  plain::Sums<float> sums(n * n * n);
  trial.time([&] { tree.clear(), spread(); },
             [&] {
               sums.scatter(std::ssize(points),
                            [&](int i, float* to) { plain::Trilinear<n>(points[i]).deposit(to, 1); });
             });
  Trial::compare(Ball<n>::cube_of(mass), sums.values());
}

const Rows rows{
    {"sparse/laplacian/pointer/28^3", laplacian<28, pointer_bitmasked>},
    {"sparse/laplacian/pointer/250^3", laplacian<250, pointer_bitmasked>},
    {"sparse/laplacian/hash_4/100^3", laplacian<100, hash_small_blocks>},
    {"sparse/divergence_double/hash/100^3", divergence},
    {"sparse/advect/pointer/100^3", advect},
    {"sparse/sample/hash_dense/sorted", sample},
    {"sparse/splat/hash_dense/sorted", splat<hash_dense, Order::sorted>},
    {"sparse/splat/pointer/shuffled", splat<pointer_bitmasked, Order::shuffled>},
};

}  // namespace
}  // namespace lacuna::bench
