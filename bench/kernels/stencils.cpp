// Stencils on the interior of dense arrays with 1 to 4 axes.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

void smooth(Trial& trial) {
  constexpr int n = 4096;
  std::vector<float> a = noise(n, 1), b(n);
  const Array<float> u(trial.context, a), v(trial.context, n);
  const auto step =
      trial.kernel([&] { parallel_for(1, n - 1, [&](Int i) { v[i] = 0.25F * (u[i - 1] + u[i + 1]) + 0.5F * u[i]; }); });
  trial.time(step,
             [&] { plain::flat_for(1, n - 1, [&](int i) { b[i] = 0.25F * (a[i - 1] + a[i + 1]) + 0.5F * a[i]; }); });
  Trial::compare(v, b);
}

void wave(Trial& trial) {
  constexpr int n = 300;
  std::vector<float> before = noise(n * n, 1), now = noise(n * n, 2), speed = noise(n * n, 3, 0.1, 0.2), after(n * n);
  const auto old = trial.array<2>(n, before), u = trial.array<2>(n, now), c = trial.array<2>(n, speed);
  const Array<float, 2> next(trial.context, n);
  const auto step = trial.kernel([&] {
    parallel_for(Box<2>{{1, 1}, {n - 1, n - 1}}, [&](Int i, Int j) {
      const Float laplacian = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
      next(i, j) = 2 * u(i, j) - old(i, j) + c(i, j) * laplacian;
    });
  });
  trial.time(step, [&] {
    plain::outer_for(1, n - 1, [&](int i) {
      plain::simd_for(i * n + 1, i * n + n - 1, [&](int p) {
        after[p] = 2 * now[p] - before[p] + speed[p] * (now[p - n] + now[p + n] + now[p - 1] + now[p + 1] - 4 * now[p]);
      });
    });
  });
  Trial::compare(next, after);
}

/// An explicit step of heat flow, with any number of axes.
template <class T, int Axes, int Side>
void heat(Trial& trial) {
  constexpr int strides[] = {1, Side, Side * Side, Side * Side * Side};
  constexpr int cells = strides[Axes - 1] * Side;
  constexpr T rate = 0.1;
  using Step = Eigen::Vector<int, Axes>;
  std::vector<T> a = noise<T>(cells, 1), b(cells);
  const Array<T, Axes> u = trial.array<Axes>(Side, a), v(trial.context, Side);
  const auto step = trial.kernel([&] {
    parallel_for(Box<Axes>{Step::Constant(1), Step::Constant(Side - 1)}, [&](Index<Axes> p) {
      Var<T> flow = -2 * Axes * u[p];
      for (int axis = 0; axis < Axes; ++axis) flow += u[p - Step::Unit(axis)] + u[p + Step::Unit(axis)];
      v[p] = u[p] + rate * flow;
    });
  });
  trial.time(step, [&] {
    plain::outer_for(0, cells / Side, [&](int row) {
      for (int axis = 0; axis + 1 < Axes; ++axis) {
        if (const int i = row / strides[axis] % Side; i == 0 || i == Side - 1) return;
      }
      plain::simd_for(row * Side + 1, row * Side + Side - 1, [&](int p) {
        T flow = a[p - 1] + a[p + 1] + a[p - Side] + a[p + Side] + a[p - Side * Side] + a[p + Side * Side];
        if constexpr (Axes == 4) flow += a[p - Side * Side * Side] + a[p + Side * Side * Side];
        b[p] = a[p] + rate * (flow - 2 * Axes * a[p]);
      });
    });
  });
  Trial::compare(v, b);
}

void red_black(Trial& trial) {
  constexpr int n = 700;
  std::vector<double> a(n * n), source = noise<double>(n * n, 1, -1, 1);
  const auto u = trial.array<2>(n, a), f = trial.array<2>(n, source);
  const auto sweep = trial.kernel([&] {
    for (int color = 0; color < 2; ++color) {
      parallel_for(Box<2>{{1, 1}, {n - 1, n - 1}}, [&](Int i, Int j) {
        if_((i + j) % 2 == color,
            [&] { u(i, j) = 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + f(i, j)); });
      });
    }
  });
  trial.time(sweep, [&] {
    for (int color = 0; color < 2; ++color) {
      plain::outer_for(1, n - 1, [&](int i) {
        for (int p = i * n + 1 + (i + 1 + color) % 2; p < i * n + n - 1; p += 2) {
          a[p] = 0.25 * (a[p - n] + a[p + n] + a[p - 1] + a[p + 1] + source[p]);
        }
      });
    }
  });
  Trial::compare(u, a, 1e-10);
}

/// The D2Q9 lattice: `in(q, di, dj)` reads a population at a step from the cell, and `out(q, value)` writes one.
template <class Real, class In, class Out>
void stream_and_collide(In in, Out out) {
  Real f[9], density = 0.0F;
#pragma GCC unroll 9
  for (int q = 0; q < 9; ++q) {
    f[q] = in(q, 1 - q / 3, 1 - q % 3);
    density += f[q];
  }
  const Real x = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density;
  const Real y = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density;
  const Real at_rest = 1 - 1.5F * (x * x + y * y);
#pragma GCC unroll 9
  for (int q = 0; q < 9; ++q) {
    const int di = q / 3 - 1, dj = q % 3 - 1;
    const float weight = (di == 0 ? 4.0F : 1.0F) * (dj == 0 ? 4.0F : 1.0F) / 36;
    const Real along = di * x + dj * y;
    out(q, f[q] + 1.2F * (weight * density * (at_rest + along * (3 + 4.5F * along)) - f[q]));
  }
}

void lattice_boltzmann(Trial& trial) {
  constexpr int n = 1000;
  std::vector<float> a = noise(9 * n * n, 1, 0.1, 0.2), b(9 * n * n);
  const Array<float, 3> u = trial.array<3>({9, n, n}, a), v(trial.context, {9, n, n});
  const auto step = trial.kernel([&] {
    parallel_for(Box<2>{{1, 1}, {n - 1, n - 1}}, [&](Int i, Int j) {
      stream_and_collide<Float>([&](int q, int di, int dj) -> Float { return u(q, i + di, j + dj); },
                                [&](int q, Float value) { v(q, i, j) = value; });
    });
  });
  trial.time(step, [&] {
    plain::outer_for(1, n - 1, [&](int i) {
      plain::simd_for(i * n + 1, i * n + n - 1, [&, from = a.data(), to = b.data()](int p) {
        stream_and_collide<float>([&](int q, int di, int dj) { return from[(q * n + di) * n + dj + p]; },
                                  [&](int q, float value) { to[q * n * n + p] = value; });
      });
    });
  });
  Trial::compare(v, b);
}

void downsample(Trial& trial) {
  constexpr int n = 512;
  std::vector<float> a = noise(4 * n * n, 1), b(n * n);
  const Array<float, 2> fine = trial.array<2>(2 * n, a), coarse(trial.context, n);
  const auto step = trial.kernel([&] {
    for_each(coarse, [&](Int i, Int j) {
      coarse(i, j) =
          0.25F * (fine(2 * i, 2 * j) + fine(2 * i, 2 * j + 1) + fine(2 * i + 1, 2 * j) + fine(2 * i + 1, 2 * j + 1));
    });
  });
  trial.time(step, [&] {
    plain::outer_for(0, n, [&](int i) {
      const float *top = &a[4 * n * i], *bottom = top + 2 * n;
      plain::simd_for(0, n, [&](int j) {
        b[i * n + j] = 0.25F * (top[2 * j] + top[2 * j + 1] + bottom[2 * j] + bottom[2 * j + 1]);
      });
    });
  });
  Trial::compare(coarse, b);
}

const Rows rows{
    {"stencils/smooth/4096", smooth},
    {"stencils/wave/300^2", wave},
    {"stencils/heat/34^3", heat<float, 3, 34>},
    {"stencils/heat/300^3", heat<float, 3, 300>},
    {"stencils/heat_double/34^4", heat<double, 4, 34>},
    {"stencils/red_black_double/700^2", red_black},
    {"stencils/lattice_boltzmann/1000^2", lattice_boltzmann},
    {"stencils/downsample/512^2", downsample},
};

}  // namespace
}  // namespace lacuna::bench
