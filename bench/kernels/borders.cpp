// Stencils whose indices are clamped or periodic. The peers treat the ends of each row apart.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

/// Calls `cell(j, left, right)` along a row. `before` and `after` are the neighbours of its two ends.
template <class Cell>
void along_row(int length, int before, int after, Cell cell) {
  cell(0, before, 1);
  plain::simd_for(1, length - 1, [cell](int j) { cell(j, j - 1, j + 1); });
  cell(length - 1, length - 2, after);
}

void clamped_blur(Trial& trial) {
  constexpr int n = 1000;
  std::vector<float> a = noise(n * n, 1), b(n * n);
  const Array<float, 2> image = trial.array<2>(n, a), blurred(trial.context, n);
  const auto blur = trial.kernel([&] {
    for_each(image, [&](Int i, Int j) {
      Float sum = 0.0F;
      for (int di = -1; di <= 1; ++di) {
        for (int dj = -1; dj <= 1; ++dj) sum += image(clamp(i + di, 0, n - 1), clamp(j + dj, 0, n - 1));
      }
      blurred(i, j) = sum * (1.0F / 9);
    });
  });
  trial.time(blur, [&] {
    plain::outer_for(0, n, [&](int i) {
      const float *up = &a[std::max(i - 1, 0) * n], *row = &a[i * n], *down = &a[std::min(i + 1, n - 1) * n];
      along_row(n, 0, n - 1, [=, out = &b[i * n]](int j, int left, int right) {
        const auto column = [&](int k) { return up[k] + row[k] + down[k]; };
        out[j] = (column(left) + column(j) + column(right)) * (1.0F / 9);
      });
    });
  });
  Trial::compare(blurred, b);
}

/// Gray-Scott reaction and diffusion, with both species in one element.
void periodic_reaction(Trial& trial) {
  constexpr int n = 400;
  std::vector<Vector2f> a = noise<Vector2f>(n * n, 1), b(n * n);
  const Array<Vector2f, 2> u = trial.array<2>(n, a), v(trial.context, n);
  const auto step = trial.kernel([&] {
    for_each(u, [&](Int i, Int j) {
      const Vector<float, 2> c = u(i, j);
      const Vector<float, 2> flow =
          u((i + n - 1) % n, j) + u((i + 1) % n, j) + u(i, (j + n - 1) % n) + u(i, (j + 1) % n) - 4 * c;
      const Float rate = c[0] * c[1] * c[1];
      v(i, j) = c + Vector<float, 2>(0.2F * flow[0] - rate + 0.04F * (1 - c[0]), 0.1F * flow[1] + rate - 0.1F * c[1]);
    });
  });
  trial.time(step, [&] {
    plain::outer_for(0, n, [&](int i) {
      const Vector2f *up = &a[(i + n - 1) % n * n], *row = &a[i * n], *down = &a[(i + 1) % n * n];
      along_row(n, n - 1, 0, [=, out = &b[i * n]](int j, int left, int right) {
        const auto flow = [&](int s) { return up[j][s] + down[j][s] + row[left][s] + row[right][s] - 4 * row[j][s]; };
        const float x = row[j][0], y = row[j][1], rate = x * y * y;
        const float next_x = x + 0.2F * flow(0) - rate + 0.04F * (1 - x), next_y = y + 0.1F * flow(1) + rate - 0.1F * y;
        out[j][0] = next_x, out[j][1] = next_y;
      });
    });
  });
  Trial::compare(v, b);
}

void periodic_life(Trial& trial) {
  constexpr int n = 2048;
  std::vector<Byte> a = noise<Byte>(n * n, 1, 0, 1.5), b(n * n);
  const Array<Byte, 2> alive = trial.array<2>(n, a), next(trial.context, n);
  const auto step = trial.kernel([&] {
    for_each(alive, [&](Int i, Int j) {
      Int count = 0;
      for (int di = -1; di <= 1; ++di) {
        for (int dj = -1; dj <= 1; ++dj) count += alive((i + di) & (n - 1), (j + dj) & (n - 1));
      }
      next(i, j) = cast<Byte>(count == 3 || (count == 4 && alive(i, j) == 1));
    });
  });
  trial.time(step, [&] {
    plain::outer_for(0, n, [&](int i) {
      const Byte *up = &a[(i + n - 1) % n * n], *row = &a[i * n], *down = &a[(i + 1) % n * n];
      along_row(n, n - 1, 0, [=, out = &b[i * n]](int j, int left, int right) {
        const auto column = [&](int k) { return up[k] + row[k] + down[k]; };
        const Byte count = column(left) + column(j) + column(right);
        out[j] = static_cast<Byte>(count == 3) | (static_cast<Byte>(count == 4) & row[j]);
      });
    });
  });
  Trial::compare(next, b);
}

/// An upwind step whose border is a branch, with sizes that are known only at run time.
void guarded_upwind(Trial& trial) {
  constexpr int n = 96;
  std::vector<double> a = noise<double>(n * n * n, 1), b(n * n * n);
  const Array<double, 3> u = trial.array<3>(n, a), v(trial.context, n);
  const auto step = trial.kernel([&] {
    for_each(u, [&](Int i, Int j, Int k) {
      if_(
          i > 0 && j > 0 && k + 1 < u.extent(2),
          [&] { v(i, j, k) = 0.4 * u(i, j, k) + 0.3 * u(i - 1, j, k) + 0.2 * u(i, j - 1, k) + 0.1 * u(i, j, k + 1); },
          [&] { v(i, j, k) = u(i, j, k); });
    });
  });
  trial.time(step, [&] {
    plain::outer_for(0, n * n, [&](int row) {
      const int first = row * n, inner = row >= n && row % n > 0 ? n - 1 : 0;
      plain::simd_for(first, first + inner,
                      [&](int p) { b[p] = 0.4 * a[p] + 0.3 * a[p - n * n] + 0.2 * a[p - n] + 0.1 * a[p + 1]; });
      for (int p = first + inner; p < first + n; ++p) b[p] = a[p];
    });
  });
  Trial::compare(v, b, 1e-12);
}

const Rows rows{
    {"borders/clamped_blur/1000^2", clamped_blur},
    {"borders/periodic_vectors/400^2", periodic_reaction},
    {"borders/periodic_life_bytes/2048^2", periodic_life},
    {"borders/guarded_double/96^3", guarded_upwind},
};

}  // namespace
}  // namespace lacuna::bench
