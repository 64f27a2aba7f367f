// Whole steps of common methods, which mix several kinds of access.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

/// The magnetic half of a step of Yee's scheme: three updates in place, with forward differences.
void maxwell(Trial& trial) {
  constexpr int n = 70, cells = n * n * n;
  std::vector<float> electric = noise(3 * cells, 1), magnetic(3 * cells);
  const auto e = trial.array<4>({3, n, n, n}, electric), h = trial.array<4>({3, n, n, n}, magnetic);
  const auto step = trial.kernel([&] {
    parallel_for(Box<3>{{0, 0, 0}, {n - 1, n - 1, n - 1}}, [&](Int i, Int j, Int k) {
      h(0, i, j, k) -= 0.5F * (e(2, i, j + 1, k) - e(2, i, j, k) - e(1, i, j, k + 1) + e(1, i, j, k));
      h(1, i, j, k) -= 0.5F * (e(0, i, j, k + 1) - e(0, i, j, k) - e(2, i + 1, j, k) + e(2, i, j, k));
      h(2, i, j, k) -= 0.5F * (e(1, i + 1, j, k) - e(1, i, j, k) - e(0, i, j + 1, k) + e(0, i, j, k));
    });
  });
  trial.time(step, [&] {
    const float *x = electric.data(), *y = x + cells, *z = y + cells;
    plain::outer_for(0, n - 1, [&](int i) {
      for (int j = 0; j < n - 1; ++j) {
        plain::simd_for((i * n + j) * n, (i * n + j + 1) * n - 1, [&](int p) {
          magnetic[p] -= 0.5F * (z[p + n] - z[p] - y[p + 1] + y[p]);
          magnetic[cells + p] -= 0.5F * (x[p + 1] - x[p] - z[p + n * n] + z[p]);
          magnetic[2 * cells + p] -= 0.5F * (y[p + n * n] - y[p] - x[p + n] + x[p]);
        });
      }
    });
  });
  Trial::compare(h, magnetic);
}

/// Thomas's algorithm down each column: two loops that carry values, one of them backward.
void tridiagonal(Trial& trial) {
  constexpr int n = 200, width = 1000;
  std::vector<double> diagonal = noise<double>(n * width, 1, 3, 4), right = noise<double>(n * width, 2);
  const auto d = trial.array<2>({n, width}, diagonal), b = trial.array<2>({n, width}, right);
  const Array<double, 2> factor(trial.context, {n, width}), x(trial.context, {n, width});
  const auto solve = trial.kernel([&] {
    parallel_for(width, [&](Int j) {
      Double c = 0.0, y = 0.0;
      for_range(0, n, [&](Int i) {
        c = 1 / (d(i, j) - c), y = (b(i, j) + y) * c;
        factor(i, j) = c, x(i, j) = y;
      });
      for_range(1, n, [&](Int back) {
        y = x(n - 1 - back, j) + factor(n - 1 - back, j) * y;
        x(n - 1 - back, j) = y;
      });
    });
  });
  std::vector<double> c(n * width), y(n * width);
  trial.time(solve, [&] {
    plain::outer_for(0, 4, [&](int quarter) {
      const auto row = [&](int i, auto body) {
        plain::simd_for(i * width + quarter * width / 4, i * width + (quarter + 1) * width / 4, body);
      };
      row(0, [&](int p) { c[p] = 1 / diagonal[p], y[p] = right[p] * c[p]; });
      for (int i = 1; i < n; ++i)
        row(i, [&](int p) { c[p] = 1 / (diagonal[p] - c[p - width]), y[p] = (right[p] + y[p - width]) * c[p]; });
      for (int i = n - 2; i >= 0; --i) row(i, [&](int p) { y[p] += c[p] * y[p + width]; });
    });
  });
  Trial::compare(x, y, 1e-12);
}

/// A filter whose length is known only at run time, on 16-bit samples.
void filter_sound(Trial& trial) {
  constexpr int n = 200'000, length = 24;
  const std::vector<std::int16_t> in = noise<std::int16_t>(n + length, 1, -30000, 30000),
                                  weights = noise<std::int16_t>(length, 2, -900, 900);
  const Array<std::int16_t> sound(trial.context, in), taps(trial.context, weights);
  const Array<int> filtered(trial.context, n);
  const auto filter = trial.kernel([&] {
    for_each(filtered, [&](Int i) {
      Int total = 0;
      for_range(0, taps.extent(0), [&](Int k) { total += taps[k] * sound[i + k]; });
      filtered[i] = total >> 10;
    });
  });
  std::vector<int> out(n);
  trial.time(filter, [&] {
    plain::flat_for(0, n, [&](int i) {
      int total = 0;
#pragma GCC unroll 24
      for (int k = 0; k < length; ++k) total += weights[k] * in[i + k];
      out[i] = total >> 10;
    });
  });
  Trial::compare(filtered, out);
}

/// One round of k-means: the nearest center of each point, and then additions to that center.
void k_means(Trial& trial) {
  constexpr int n = 100'000, k = 16;
  // With whole numbers for coordinates, both sides break ties alike.
  const auto whole = [](std::vector<Vector2f> all) {
    for (Vector2f& each : all) each = each.array().floor();
    return all;
  };
  const std::vector<Vector2f> points = whole(noise<Vector2f>(n, 1, 0, 500)),
                              seeds = whole(noise<Vector2f>(k, 2, 0, 500));
  const Array<Vector2f> x(trial.context, points), center(trial.context, seeds);
  const Array<Vector3f> totals(trial.context, k);
  const auto assign = trial.kernel([&] {
    for_each(x, [&](Int i) {
      Int nearest = 0;
      Float least = 1e30F;
      for_range(0, center.extent(0), [&](Int c) {
        const Float distance = (x[i] - center[c]).squaredNorm();
        if_(distance < least, [&] { least = distance, nearest = c; });
      });
      totals[nearest] += Vector<float, 3>(x[i].x(), x[i].y(), 1.0F);
    });
  });
  plain::Sums<Vector3f> sums(k);
  std::vector<int> labels(n);
  trial.time([&] { totals.fill(Vector3f::Zero()), assign(); },
             [&] {
               plain::flat_for(0, n, [&](int i) {
                 int nearest = 0;
                 float least = 1e30F;
#pragma GCC unroll 16
                 for (int c = 0; c < k; ++c) {
                   const float dx = points[i].x() - seeds[c].x(), dy = points[i].y() - seeds[c].y(),
                               distance = dx * dx + dy * dy;
                   nearest = distance < least ? c : nearest, least = std::min(least, distance);
                 }
                 labels[i] = nearest;
               });
               sums.scatter(n,
                            [&](int i, Vector3f* to) { to[labels[i]] += Vector3f(points[i].x(), points[i].y(), 1); });
             });
  Trial::compare(totals, sums.values());
}

/// Lennard-Jones forces from a table of neighbours, with a cut-off.
void molecular_forces(Trial& trial) {
  constexpr int side = 200, n = side * side, width = 24;
  std::vector<Vector3f> points = Sheet(side, Order::sorted).points, forces(n);
  std::vector<int> table;
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k <= width; ++k) {
      if (k != width / 2) table.push_back((i + n + (k / 5 - 2) * side + k % 5 - 2) % n);
    }
  }
  const Array<Vector3f> x(trial.context, points), force(trial.context, n);
  const auto neighbors = trial.array<2>({n, width}, table);
  const auto push = trial.kernel([&] {
    for_each(x, [&](Int i) {
      Vector<float, 3> total = Vector3f::Zero();
      for_range(0, neighbors.extent(1), [&](Int k) {
        const Vector<float, 3> d = x[i] - x[neighbors(i, k)];
        if_(d.squaredNorm() < 5, [&] {
          const Float inverse = 0.25F / d.squaredNorm(), sixth = inverse * inverse * inverse;
          total += d * (inverse * sixth * (sixth - 0.5F));
        });
      });
      force[i] = total;
    });
  });
  trial.time(push, [&] {
    plain::outer_for(0, n, [&](int i) {
      Vector3f total = Vector3f::Zero();
      for (int k = 0; k < width; ++k) {
        const Vector3f d = points[i] - points[table[i * width + k]];
        const float square = d.squaredNorm(), inverse = 0.25F / square, sixth = inverse * inverse * inverse;
        total += d * (static_cast<float>(square < 5) * inverse * sixth * (sixth - 0.5F));
      }
      forces[i] = total;
    });
  });
  Trial::compare(force, forces);
}

const Rows rows{
    {"mixed/maxwell/70^3", maxwell},
    {"mixed/tridiagonal_double/200x1000", tridiagonal},
    {"mixed/filter_shorts/200k", filter_sound},
    {"mixed/k_means/100k", k_means},
    {"mixed/molecular_forces/40k", molecular_forces},
};

}  // namespace
}  // namespace lacuna::bench
