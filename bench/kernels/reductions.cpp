// Sums, minima and maxima of whole arrays.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

template <class T, int Count>
void dot(Trial& trial) {
  const std::vector<T> a = noise<T>(Count, 1), b = noise<T>(Count, 2);
  const Array<T> x(trial.context, a), y(trial.context, b);
  const auto product = trial.kernel([&] {
    Var<T> total = T{0};
    for_each(x, [&](Int i) { total += x[i] * y[i]; });
    return total;
  });
  double ours = 0, theirs = 0;
  trial.time([&] { ours = product(); }, [&] { theirs = plain::sum(Count, [&](int i) { return a[i] * b[i]; }); });
  Trial::compare<double>({ours}, {theirs}, 1e-5);
}

void bounding_box(Trial& trial) {
  constexpr int n = 500'000;
  using Bounds = Eigen::AlignedBox3f;
  const std::vector<Vector3f> a = noise<Vector3f>(n, 1, -1, 1);
  const Array<Vector3f> x(trial.context, a);
  const Scalar<Vector3f> low(trial.context), high(trial.context);
  const auto measure = trial.kernel([&] {
    low.value() = x[0], high.value() = x[0];
    for_each(x, [&](Int i) { atomic_min(low.value(), x[i]), atomic_max(high.value(), x[i]); });
  });
  Bounds bounds;
  const auto bound = [&](int first, int last) {
    Bounds box;
    for (int i = first; i < last; ++i) box.extend(a[i]);
    return box;
  };
  trial.time(measure, [&] {
    bounds = plain::reduce(n, Bounds(), bound, [](const Bounds& p, const Bounds& q) { return p.merged(q); });
  });
  Trial::compare<Vector3f>({low.read(), high.read()}, {bounds.min(), bounds.max()}, 0);
}

void largest_change(Trial& trial) {
  constexpr int n = 100;
  const std::vector<float> a = noise(n * n * n, 1), b = noise(n * n * n, 2);
  const auto u = trial.array<3>(n, a), v = trial.array<3>(n, b);
  const auto measure = trial.kernel([&] {
    Float top = 0.0F;
    for_each(u, [&](Index<3> p) { top = max(top, abs(u[p] - v[p])); });
    return top;
  });
  const auto largest = [&](int first, int last) {
    using Piece = Eigen::Map<const Eigen::ArrayXf>;
    return (Piece(&a[first], last - first) - Piece(&b[first], last - first)).abs().maxCoeff();
  };
  float ours = 0, theirs = 0;
  trial.time([&] { ours = measure(); }, [&] { theirs = plain::reduce(n * n * n, 0.0F, largest, std::ranges::max); });
  Trial::compare<float>({ours}, {theirs}, 0);
}

void count_bright(Trial& trial) {
  constexpr int n = 4'000'000;
  const std::vector<Byte> a = noise<Byte>(n, 1, 0, 256);
  const Array<Byte> pixels(trial.context, a);
  const auto count = trial.kernel([&] {
    Int total = 0;
    for_each(pixels, [&](Int i) { if_(pixels[i] > 200, [&] { total += 1; }); });
    return total;
  });
  const auto count_piece = [&](int first, int last) {
    int total = 0;
    for (int i = first; i < last; ++i) total += static_cast<int>(a[i] > 200);
    return total;
  };
  int ours = 0, theirs = 0;
  trial.time([&] { ours = count(); }, [&] { theirs = plain::reduce(n, 0, count_piece); });
  Trial::compare<int>({ours}, {theirs});
}

void column_sums(Trial& trial) {
  constexpr int height = 2000, width = 500;
  const std::vector<float> a = noise(height * width, 1);
  const auto table = trial.array<2>({height, width}, a);
  const Array<float> totals(trial.context, width);
  const auto add = trial.kernel([&] { for_each(table, [&](Int i, Int j) { totals[j] += table(i, j); }); });
  plain::Sums<float> sums(width);
  trial.time([&] { totals.fill(0), add(); },
             [&] {
               sums.scatter(height, [&](int i, float* to) {
                 plain::simd_for(0, width, [&](int j) { to[j] += a[i * width + j]; });
               });
             });
  Trial::compare(totals, sums.values());
}

const Rows rows{
    {"reductions/dot/8000", dot<float, 8000>},      {"reductions/dot_double/12M", dot<double, 12'000'000>},
    {"reductions/bounding_box/500k", bounding_box}, {"reductions/largest_change/100^3", largest_change},
    {"reductions/count_bytes/4M", count_bright},    {"reductions/column_sums/2000x500", column_sums},
};

}  // namespace
}  // namespace lacuna::bench
