// Kernels on pictures and volumes.
#include "bench/kernels/ball.hpp"
#include "bench/kernels/gradient.hpp"
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

/// The largest of 3 x 3 bytes, in a picture that is stored as one long array.
void dilate(Trial& trial) {
  constexpr int height = 720, width = 1280;
  std::vector<Byte> a = noise<Byte>(height * width, 1, 0, 256), b(a.size());
  const Array<Byte> in(trial.context, a), out(trial.context, a.size());
  const auto step = trial.kernel([&] {
    parallel_for(Box<2>{{1, 1}, {height - 1, width - 1}}, [&](Int i, Int j) {
      Var<Byte> top;
      for (int k = 0; k < 9; ++k) top = max(top, in[(i + k / 3 - 1) * width + j + k % 3 - 1]);
      out[i * width + j] = top;
    });
  });
  trial.time(step, [&] {
    plain::outer_for(1, height - 1, [&](int i) {
      plain::simd_for(1, width - 1, [&, row = &a[i * width], to = &b[i * width]](int j) {
        const auto three = [row](int p) { return std::max(std::max(row[p - 1], row[p]), row[p + 1]); };
        to[j] = std::max(std::max(three(j - width), three(j)), three(j + width));
      });
    });
  });
  Trial::compare(out, b);
}

/// Adds a coarse grid to a fine one, as in multigrid.
void upsample(Trial& trial) {
  constexpr int n = 100, half = n / 2;
  std::vector<float> a = noise(half * half * half, 1), b(n * n * n);
  const auto coarse = trial.array<3>(half, a), fine = trial.array<3>(n, b);
  const auto step =
      trial.kernel([&] { for_each(fine, [&](Int i, Int j, Int k) { fine(i, j, k) += coarse(i / 2, j / 2, k / 2); }); });
  trial.time(step, [&] {
    plain::outer_for(0, n * n, [&](int row) {
      plain::simd_for(0, half, [from = &a[(row / n / 2 * half + row % n / 2) * half], to = &b[row * n]](int k) {
        to[2 * k] += from[k], to[2 * k + 1] += from[k];
      });
    });
  });
  Trial::compare(fine, b);
}

/// Rays along the first axis, each of which stops once it is nearly opaque.
void render_volume(Trial& trial) {
  constexpr int n = 128;
  std::vector<float> cube = noise(n * n * n, 1, 0, 0.1), picture(n * n);
  const auto density = trial.array<3>(n, cube);
  const Array<float, 2> light(trial.context, n);
  const auto render = trial.kernel([&] {
    for_each(light, [&](Int j, Int k) {
      Float clear = 1.0F, total = 0.0F;
      for_range(0, n, [&](Int i) {
        total += clear * density(i, j, k) * density(i, j, k);
        clear *= 1 - density(i, j, k);
        if_(clear < 0.01F, [&] { break_(); });
      });
      light(j, k) = total;
    });
  });
  trial.time(render, [&] {
    plain::outer_for(0, n, [&](int j) {
      using Row = Eigen::Array<float, n, 1>;
      Row clear = Row::Ones(), total = Row::Zero();
      for (int i = 0; i < n && clear.maxCoeff() > 0; ++i) {
        plain::simd_for(0, n, [&, row = &cube[(i * n + j) * n]](int k) {
          total[k] += clear[k] * row[k] * row[k];
          const float left = clear[k] * (1 - row[k]);
          clear[k] = left < 0.01F ? 0 : left;
        });
      }
      Row::Map(&picture[j * n]) = total;
    });
  });
  Trial::compare(light, picture, 2e-3);
}

/// Godunov's upwind norm of the gradient, on a sparse level set.
void reinitialize(Trial& trial) {
  constexpr int n = 120;
  Layout<3> layout;
  const Node<3> cells = layout.root().pointer({8, 8, 4}).dense({2, 2, 2}).bitmasked({8, 8, 16});
  const auto phi = cells.place<float>("phi"), next = cells.place<float>("next");
  const Tree<3> tree = layout.finalize(trial.context);
  std::vector<float> a = Ball<n>::fill(phi, 1), b(a.size());
  const auto step = trial.kernel([&] {
    for_each(phi, [&](Index<3> p) {
      Float square = 0.0F;
      for (int axis = 0; axis < 3; ++axis) {
        const Float slope = max(phi[p] - min(phi[p - Vector3i::Unit(axis)], phi[p + Vector3i::Unit(axis)]), 0.0F);
        square += slope * slope;
      }
      next[p] = phi[p] - 0.3F * (sqrt(square) - 1);
    });
  });
  trial.time(step, [&] {
    Ball<n>::for_cells([&](int p) {
      const auto square = [&](int stride) {
        const float low = a[p - stride], high = a[p + stride], here = a[p];
        const float slope = here - std::min(std::min(low, high), here);
        return slope * slope;
      };
      b[p] = a[p] - 0.3F * (std::sqrt(square(n * n) + square(n) + square(1)) - 1);
    });
  });
  Trial::compare(Ball<n>::cube_of(next), b);
}

/// The gradient of the total variation of a periodic picture.
void total_variation(Trial& trial) {
  constexpr int n = 500;
  const std::vector<float> a = noise(n * n, 1);
  const auto u = trial.array<2>(n, a, {.differentiable = true});
  const Scalar<float> loss(trial.context, {.differentiable = true});
  const auto measure = trial.kernel([&] {
    for_each(u, [&](Int i, Int j) {
      const Float down = u((i + 1) % n, j) - u(i, j), right = u(i, (j + 1) % n) - u(i, j);
      loss += sqrt(down * down + right * right + 0.01F);
    });
  });
  std::vector<float> downs(n * n), rights(n * n), lengths(n * n), slope(n * n);
  double total = 0;
  trial.time([&] { differentiate(trial.context, loss, measure); },
             [&] {
               plain::outer_for(0, n, [&](int i) {
                 const auto cell = [&, step = (i + 1) % n * n - i * n](int p, int beside) {
                   const float down = a[p + step] - a[p], right = a[beside] - a[p];
                   const float length = std::sqrt(down * down + right * right + 0.01F), inverse = 1 / length;
                   lengths[p] = length, downs[p] = down * inverse, rights[p] = right * inverse;
                 };
                 plain::simd_for(i * n, i * n + n - 1, [&](int p) { cell(p, p + 1); });
                 cell(i * n + n - 1, i * n);
               });
               plain::outer_for(0, n, [&](int i) {
                 const auto cell = [&, step = (i + n - 1) % n * n - i * n](int p, int beside) {
                   slope[p] = downs[p + step] + rights[beside] - downs[p] - rights[p];
                 };
                 cell(i * n, i * n + n - 1);
                 plain::simd_for(i * n + 1, i * n + n, [&](int p) { cell(p, p - 1); });
               });
               total = plain::sum(n * n, [&](int p) { return lengths[p]; });
             });
  Trial::compare<double>({loss.read()}, {total}, 1e-3);
  Trial::compare(u.grad(), slope);
}

const Rows rows{
    {"images/dilate_bytes/720p", dilate},
    {"images/upsample/100^3", upsample},
    {"images/render_volume/128^3", render_volume},
    {"images/reinitialize_sparse/120^3", reinitialize},
    {"images/variation_adjoint/500^2", total_variation},
};

}  // namespace
}  // namespace lacuna::bench
