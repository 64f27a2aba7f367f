// Loops in which each element is computed from one other: numbers, vectors, matrices, structs and bytes.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
struct Spark {
  Vector3f position;
  Vector3f velocity;
  float age;
  int bounces;
};
}  // namespace lacuna::bench

LACUNA_STRUCT(lacuna::bench::Spark, position, velocity, age, bounces);

namespace lacuna::bench {
namespace {

template <int Count>
void triad(Trial& trial) {
  std::vector<float> a = noise(Count, 1), b = noise(Count, 2), c(Count);
  const Array<float> x(trial.context, a), y(trial.context, b), z(trial.context, Count);
  const auto step = trial.kernel([&] { for_each(x, [&](Int i) { z[i] = 1.5F * x[i] + y[i]; }); });
  trial.time(step, [&] { plain::flat_for(0, Count, [&](int i) { c[i] = 1.5F * a[i] + b[i]; }); });
  Trial::compare(z, c);
}

void normalize(Trial& trial) {
  constexpr int n = 200'000;
  std::vector<Vector3f> a = noise<Vector3f>(n, 1, 0.1, 1), b(n);
  const Array<Vector3f> x(trial.context, a), unit(trial.context, n);
  const auto step = trial.kernel([&] { for_each(x, [&](Int i) { unit[i] = x[i] * (1 / x[i].norm()); }); });
  trial.time(step, [&] { plain::flat_for(0, n, [&](int i) { b[i] = a[i] * (1 / std::sqrt(a[i].squaredNorm())); }); });
  Trial::compare(unit, b);
}

void green_strain(Trial& trial) {
  constexpr int n = 100'000;
  std::vector<Matrix3f> a = noise<Matrix3f>(n, 1), b(n);
  const Array<Matrix3f> f(trial.context, a), strain(trial.context, n);
  const auto step = trial.kernel(
      [&] { for_each(f, [&](Int i) { strain[i] = 0.5F * (f[i].transpose() * f[i] - Matrix3f::Identity()); }); });
  trial.time(step, [&] {
    plain::flat_for(0, n, [&](int i) { b[i] = 0.5F * (a[i].transpose().lazyProduct(a[i]) - Matrix3f::Identity()); });
  });
  Trial::compare(strain, b);
}

void bounce(Trial& trial) {
  constexpr int n = 200'000;
  constexpr float dt = 1.0F / 64;  // so that products are exact, and both sides bounce at the same steps
  const std::vector<Vector3f> starts = noise<Vector3f>(n, 1), speeds = noise<Vector3f>(n, 2, -1, 1);
  std::vector<Spark> host(n);
  for (int i = 0; i < n; ++i) host[i] = {starts[i], speeds[i], 0, 0};
  const Array<Spark> sparks(trial.context, host);
  const auto step = trial.kernel([&] {
    for_each(sparks, [&](Int i) {
      sparks[i].velocity.y() -= 8 * dt;
      sparks[i].position += dt * sparks[i].velocity;
      sparks[i].age += dt;
      if_(sparks[i].position.y() < 0, [&] {
        sparks[i].velocity.y() = abs(sparks[i].velocity.y());
        sparks[i].bounces += 1;
      });
    });
  });
  trial.time(step, [&] {
    plain::flat_for(0, n, [&](int i) {
      Spark& spark = host[i];
      spark.velocity.y() -= 8 * dt;
      spark.position += dt * spark.velocity;
      spark.age += dt;
      if (spark.position.y() < 0) {
        spark.velocity.y() = std::abs(spark.velocity.y());
        spark.bounces += 1;
      }
    });
  });
  const auto numbers = [](const std::vector<Spark>& all) {
    std::vector<Eigen::Vector<float, 8>> result(all.size());
    for (int i = 0; i < n; ++i)
      result[i] << all[i].position, all[i].velocity, all[i].age, static_cast<float>(all[i].bounces);
    return result;
  };
  Trial::compare(numbers(sparks.to_vector()), numbers(host), 1e-6);
}

void gray(Trial& trial) {
  constexpr int height = 1080, width = 1920;
  using Color = Eigen::Vector<Byte, 3>;
  std::vector<Color> a = noise<Color>(height * width, 1, 0, 256);
  std::vector<Byte> b(height * width);
  const Array<Color, 2> color = trial.array<2>({height, width}, a);
  const Array<Byte, 2> luma(trial.context, {height, width});
  const auto convert = trial.kernel([&] {
    for_each(color,
             [&](Index<2> p) { luma[p] = cast<Byte>((77 * color[p][0] + 150 * color[p][1] + 29 * color[p][2]) >> 8); });
  });
  trial.time(convert, [&] {
    plain::flat_for(0, height * width, [in = a.data(), out = b.data()](int p) {
      out[p] = (77 * in[p][0] + 150 * in[p][1] + 29 * in[p][2]) >> 8;
    });
  });
  Trial::compare(luma, b);
}

void damped_wave(Trial& trial) {
  constexpr int n = 100'000;
  std::vector<double> a = noise<double>(n, 1, 0, 5), b(n);
  const Array<double> t(trial.context, a), y(trial.context, n);
  const auto step = trial.kernel([&] { for_each(t, [&](Int i) { y[i] = exp(-t[i]) * sin(7 * t[i]); }); });
  trial.time(step, [&] { plain::flat_for(0, n, [&](int i) { b[i] = std::exp(-a[i]) * std::sin(7 * a[i]); }); });
  Trial::compare(y, b, 1e-12);
}

void transpose(Trial& trial) {
  constexpr int n = 2000, tile = 16;
  std::vector<float> a = noise(n * n, 1), b(n * n);
  const Array<float, 2> u = trial.array<2>(n, a), v(trial.context, n);
  const auto step = trial.kernel([&] { for_each(v, [&](Int i, Int j) { v(i, j) = u(j, i); }); });
  trial.time(step, [&] {
    plain::outer_for(0, n / tile, [&](int band) {
      for (int first = 0; first < n; first += tile) {
        for (int i = band * tile; i < (band + 1) * tile; ++i) {
          for (int j = first; j < first + tile; ++j) b[i * n + j] = a[j * n + i];
        }
      }
    });
  });
  Trial::compare(v, b, 0);
}

const Rows rows{
    {"streams/triad/3000", triad<3000>},           {"streams/triad/20M", triad<20'000'000>},
    {"streams/normalize_vectors/200k", normalize}, {"streams/strain_matrices/100k", green_strain},
    {"streams/bounce_structs/200k", bounce},       {"streams/gray_bytes/1080p", gray},
    {"streams/exp_sin_double/100k", damped_wave},  {"streams/transpose/2000^2", transpose},
};

}  // namespace
}  // namespace lacuna::bench
