// A loss and its gradient: recording and going backward on a tape, beside adjoints written by hand.
#include "bench/kernels/ball.hpp"
#include "bench/kernels/gradient.hpp"
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"
#include "bench/kernels/trilinear.hpp"

namespace lacuna::bench {
namespace {

const ArrayOptions differentiable{.differentiable = true};

/// Times the tape on `simulate`, which adds to `loss`, beside `by_hand`, which returns its loss.
void time_gradient(Trial& trial, const Scalar<float>& loss, const std::function<void()>& simulate,
                   const std::function<double()>& by_hand) {
  double expected = 0;
  trial.time([&] { differentiate(trial.context, loss, simulate); }, [&] { expected = by_hand(); });
  Trial::compare<double>({loss.read()}, {expected}, 1e-3);
}

/// The gradient with respect to the speed in each cell, through 20 steps.
void wave(Trial& trial) {
  constexpr int n = 300, last = 21;
  using Grid = Array<float, 2>;
  const std::vector<float> speed = noise(n * n, 1, 0.1, 0.2);
  std::vector<std::vector<float>> a(last + 1, std::vector<float>(n * n));
  a[0] = a[1] = noise(n * n, 2, -1, 1);
  std::vector<Grid> states;
  states.reserve(a.size());
  for (const auto& values : a) states.push_back(trial.array<2>(n, values, differentiable));
  const Grid c = trial.array<2>(n, speed, differentiable);
  const Scalar<float> loss(trial.context, differentiable);
  const auto step = trial.kernel(
      [&](Grid old, Grid u, Grid next) {
        parallel_for(Box<2>{{1, 1}, {n - 1, n - 1}}, [&](Int i, Int j) {
          const Float laplacian = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
          next(i, j) = 2 * u(i, j) - old(i, j) + c(i, j) * laplacian;
        });
      },
      states[0], states[1], states[2]);
  const auto measure = trial.kernel([&, u = states[last]] { for_each(u, [&](Index<2> p) { loss += u[p] * u[p]; }); });
  const auto simulate = [&] {
    for (int t = 2; t <= last; ++t) step(states[t - 2], states[t - 1], states[t]);
    measure();
  };

  const auto interior = [](auto body) {
    plain::outer_for(1, n - 1, [&](int i) { plain::simd_for(i * n + 1, i * n + n - 1, body); });
  };
  const auto laplacian = [](auto at, int p) { return at(p - n) + at(p + n) + at(p - 1) + at(p + 1) - 4 * at(p); };
  std::vector<float> slope(n * n), adjoint(n * n), later(n * n);
  time_gradient(trial, loss, simulate, [&] {
    for (int t = 2; t <= last; ++t) {
      interior([&, old = a[t - 2].data(), u = a[t - 1].data(), next = a[t].data()](int p) {
        next[p] = 2 * u[p] - old[p] + speed[p] * laplacian([&](int q) { return u[q]; }, p);
      });
    }
    interior([&](int p) { adjoint[p] = 2 * a[last][p], later[p] = 0, slope[p] = 0; });
    for (int t = last; t >= 2; --t) {
      interior([&, u = a[t - 1].data()](int p) {
        slope[p] += adjoint[p] * laplacian([&](int q) { return u[q]; }, p);
        later[p] = 2 * adjoint[p] - later[p] + laplacian([&](int q) { return speed[q] * adjoint[q]; }, p);
      });
      std::swap(adjoint, later);
    }
    return plain::sum(n * n, [&](int p) { return a[last][p] * a[last][p]; });
  });
  Trial::compare(c.grad(), slope);
}

/// The gradient of the squares of a periodic Laplacian.
void periodic_bending(Trial& trial) {
  constexpr int n = 128;
  const std::vector<float> a = noise(n * n * n, 1);
  const auto u = trial.array<3>(n, a, differentiable);
  const Array<float, 3> curvature(trial.context, n, differentiable);
  const Scalar<float> loss(trial.context, differentiable);
  const auto measure = trial.kernel([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      const auto before = [&](const Int& c) { return (c + n - 1) % n; };
      const auto after = [&](const Int& c) { return (c + 1) % n; };
      curvature(i, j, k) = u(before(i), j, k) + u(after(i), j, k) + u(i, before(j), k) + u(i, after(j), k) +
                           u(i, j, before(k)) + u(i, j, after(k)) - 6 * u(i, j, k);
    });
    for_each(u, [&](Index<3> p) { loss += curvature[p] * curvature[p]; });
  });
  std::vector<float> b(a.size()), slope(a.size());
  const auto laplacian = [](const std::vector<float>& in, float factor, std::vector<float>& out) {
    plain::outer_for(0, n * n, [&](int row) {
      const auto beside = [&](int di, int dj) { return &in[((row / n + di + n) % n * n + (row + dj + n) % n) * n]; };
      const float *here = beside(0, 0), *up = beside(-1, 0), *down = beside(1, 0), *west = beside(0, -1),
                  *east = beside(0, 1);
      const auto cell = [=, to = &out[row * n]](int k, int left, int right) {
        to[k] = factor * (up[k] + down[k] + west[k] + east[k] + here[left] + here[right] - 6 * here[k]);
      };
      cell(0, n - 1, 1);
      plain::simd_for(1, n - 1, [cell](int k) { cell(k, k - 1, k + 1); });
      cell(n - 1, n - 2, 0);
    });
  };
  time_gradient(trial, loss, measure, [&] {
    laplacian(a, 1, b);
    laplacian(b, 2, slope);
    return plain::sum(n * n * n, [&](int p) { return b[p] * b[p]; });
  });
  Trial::compare(u.grad(), slope);
}

template <int Count>
void robust_loss(Trial& trial) {
  std::vector<float> a = noise(Count, 1), b = noise(Count, 2), slope(Count);
  const Array<float> x(trial.context, a, differentiable), target(trial.context, b);
  const Scalar<float> loss(trial.context, differentiable);
  const auto measure =
      trial.kernel([&] { for_each(x, [&](Int i) { loss += sqrt((x[i] - target[i]) * (x[i] - target[i]) + 0.01F); }); });
  time_gradient(trial, loss, measure, [&] {
    return plain::sum(Count, [&](int i) {
      const float error = a[i] - b[i], length = std::sqrt(error * error + 0.01F);
      slope[i] = error / length;
      return length;
    });
  });
  Trial::compare(x.grad(), slope);
}

void spring_energy(Trial& trial) {
  constexpr int side = 300;
  const Sheet sheet(side, Order::sorted);
  const int count = static_cast<int>(sheet.edges.size());
  const Array<Vector3f> x(trial.context, sheet.points, differentiable);
  const Array<Vector2i> edges(trial.context, sheet.edges);
  const Scalar<float> loss(trial.context, differentiable);
  const auto measure = trial.kernel([&] {
    for_each(edges, [&](Int e) {
      const Float stretch = (x[edges[e][1]] - x[edges[e][0]]).norm() - 1;
      loss += stretch * stretch;
    });
  });
  plain::Sums<Vector3f> slope(side * side);
  std::vector<float> stretches(count);
  time_gradient(trial, loss, measure, [&] {
    slope.scatter(count, [&](int e, Vector3f* to) {
      const int a = sheet.edges[e][0], b = sheet.edges[e][1];
      const Vector3f d = sheet.points[b] - sheet.points[a];
      const float length = d.norm();
      const Vector3f f = d * (2 - 2 / length);
      stretches[e] = length - 1, to[a] -= f, to[b] += f;
    });
    return plain::sum(count, [&](int e) { return stretches[e] * stretches[e]; });
  });
  Trial::compare(x.grad(), slope.values());
}

/// The adjoint of a gather is a scatter.
void sampled_squares(Trial& trial) {
  constexpr int n = 40;
  const std::vector<Vector3f> points = particles(n, 4, Order::shuffled);
  const int count = static_cast<int>(points.size());
  std::vector<float> cube = noise(n * n * n, 1), values(count);
  const auto grid = trial.array<3>(n, cube, differentiable);
  const Array<Vector3f> x(trial.context, points);
  const Scalar<float> loss(trial.context, differentiable);
  const auto measure = trial.kernel([&] {
    for_each(x, [&](Int i) {
      Float value = 0.0F;
      for_corners(x[i], [&](Index<3> p, Float weight) { value += weight * grid[p]; });
      loss += value * value;
    });
  });
  plain::Sums<float> slope(n * n * n);
  time_gradient(trial, loss, measure, [&] {
    slope.scatter(count, [&](int i, float* to) {
      const plain::Trilinear<n> corners(points[i]);
      values[i] = corners.sample(cube.data());
      corners.deposit(to, 2 * values[i]);
    });
    return plain::sum(count, [&](int i) { return values[i] * values[i]; });
  });
  Trial::compare(grid.grad(), slope.values());
}

/// A run-time loop and a kink: one layer of a network, with the gradient of its weights.
void rectified_layer(Trial& trial) {
  constexpr int batch = 2000, inputs = 32, outputs = 64;
  const std::vector<float> in = noise(batch * inputs, 1, -1, 1), weights = noise(inputs * outputs, 2, -1, 1);
  const auto x = trial.array<2>({batch, inputs}, in), w = trial.array<2>({inputs, outputs}, weights, differentiable);
  const Scalar<float> loss(trial.context, differentiable);
  const auto measure = trial.kernel([&] {
    parallel_for(Box<2>{{0, 0}, {batch, outputs}}, [&](Int i, Int j) {
      Float total = 0.0F;
      for_range(0, x.extent(1), [&](Int k) { total += x(i, k) * w(k, j); });
      loss += max(total, 0.0F) * total;
    });
  });
  plain::Sums<float> slope(inputs * outputs);
  std::vector<float> losses(batch);
  time_gradient(trial, loss, measure, [&] {
    slope.scatter(batch, [&](int i, float* to) {
      using Row = Eigen::Array<float, outputs, 1>;
      Row y = Row::Zero();
      for (int k = 0; k < inputs; ++k) y += in[i * inputs + k] * Row::Map(&weights[k * outputs]);
      y = y.max(0);
      losses[i] = y.square().sum();
      for (int k = 0; k < inputs; ++k) Row::Map(to + k * outputs) += 2 * in[i * inputs + k] * y;
    });
    return plain::sum(batch, [&](int i) { return losses[i]; });
  });
  Trial::compare(w.grad(), slope.values());
}

void sparse_diffusion(Trial& trial) {
  constexpr int n = 120;
  Layout<3> layout;
  const Node<3> cells = pointer_bitmasked(layout);
  const auto u = cells.place<float>("u", {.differentiable = true}),
             v = cells.place<float>("v", {.differentiable = true});
  const Tree<3> tree = layout.finalize(trial.context);
  std::vector<float> a = Ball<n>::fill(u, 1), b(a.size()), slope(a.size());
  const Scalar<float> loss(trial.context, differentiable);
  const auto simulate = trial.kernel([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      const Float around =
          u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
      v(i, j, k) = u(i, j, k) * u(i, j, k) + 0.1F * around;
    });
    for_each(v, [&](Index<3> p) { loss += v[p] * v[p]; });
  });
  const auto around = [](const std::vector<float>& c, int p) {
    return c[p - n * n] + c[p + n * n] + c[p - n] + c[p + n] + c[p - 1] + c[p + 1];
  };
  time_gradient(trial, loss, simulate, [&] {
    Ball<n>::for_cells([&](int p) { b[p] = a[p] * a[p] + 0.1F * around(a, p); });
    Ball<n>::for_cells([&](int p) { slope[p] = 4 * a[p] * b[p] + 0.2F * around(b, p); });
    return plain::sum(n * n * n, [&](int p) { return b[p] * b[p]; });
  });
  Trial::compare(Ball<n>::cube_of(u.grad()), slope);
}

const Rows rows{
    {"adjoints/wave/300^2", wave},
    {"adjoints/periodic_bending/128^3", periodic_bending},
    {"adjoints/robust_loss/5000", robust_loss<5000>},
    {"adjoints/robust_loss/10M", robust_loss<10'000'000>},
    {"adjoints/spring_energy/sorted", spring_energy},
    {"adjoints/sampling/shuffled", sampled_squares},
    {"adjoints/rectified_layer/2000", rectified_layer},
    {"adjoints/sparse_diffusion/120^3", sparse_diffusion},
};

}  // namespace
}  // namespace lacuna::bench
