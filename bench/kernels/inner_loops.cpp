// Kernels with loops whose lengths are known only at run time, and may differ from lane to lane.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"

namespace lacuna::bench {
namespace {

void gravity(Trial& trial) {
  constexpr int n = 2048;
  std::vector<Vector3f> points = noise<Vector3f>(n, 1), pulls(n);
  const Array<Vector3f> x(trial.context, points), pull(trial.context, n);
  const auto step = trial.kernel([&] {
    for_each(x, [&](Int i) {
      Vector<float, 3> total = Vector3f::Zero();
      for_range(0, x.extent(0), [&](Int j) {
        const Vector<float, 3> d = x[j] - x[i];
        const Float square = d.squaredNorm() + 0.001F;
        total += d * (1 / (square * sqrt(square)));
      });
      pull[i] = total;
    });
  });
  std::vector<float> xs(n), ys(n), zs(n);
  for (int i = 0; i < n; ++i) xs[i] = points[i].x(), ys[i] = points[i].y(), zs[i] = points[i].z();
  trial.time(step, [&] {
    plain::outer_for(0, n, [&](int i) {
      const float *px = xs.data(), *py = ys.data(), *pz = zs.data();
      const float x0 = px[i], y0 = py[i], z0 = pz[i];
      float a = 0, b = 0, c = 0;
#pragma omp simd reduction(+ : a, b, c)
      for (int j = 0; j < n; ++j) {
        const float dx = px[j] - x0, dy = py[j] - y0, dz = pz[j] - z0;
        const float square = dx * dx + dy * dy + dz * dz + 0.001F, scale = 1 / (square * std::sqrt(square));
        a += dx * scale, b += dy * scale, c += dz * scale;
      }
      pulls[i] = {a, b, c};
    });
  });
  Trial::compare(pull, pulls);
}

void matrix_product(Trial& trial) {
  constexpr int n = 256;
  std::vector<float> left = noise(n * n, 1), right = noise(n * n, 2), product(n * n);
  const Array<float, 2> a = trial.array<2>(n, left), b = trial.array<2>(n, right), c(trial.context, n);
  const auto multiply = trial.kernel([&] {
    for_each(c, [&](Int i, Int j) {
      Float total = 0.0F;
      for_range(0, a.extent(1), [&](Int k) { total += a(i, k) * b(k, j); });
      c(i, j) = total;
    });
  });
  trial.time(multiply, [&] {
    plain::outer_for(0, n, [&](int i) {
      float* row = &product[i * n];
      std::fill_n(row, n, 0);
      for (int k = 0; k < n; ++k) {
        plain::simd_for(0, n, [&, scale = left[i * n + k]](int j) { row[j] += scale * right[k * n + j]; });
      }
    });
  });
  Trial::compare(c, product);
}

void matrix_times_vector(Trial& trial) {
  constexpr int n = 1000;
  std::vector<float> entries = noise(n * n, 1), in = noise(n, 2), out(n);
  const auto a = trial.array<2>(n, entries);
  const Array<float> x(trial.context, in), y(trial.context, n);
  const auto multiply = trial.kernel([&] {
    for_each(y, [&](Int i) {
      Float total = 0.0F;
      for_range(0, x.extent(0), [&](Int j) { total += a(i, j) * x[j]; });
      y[i] = total;
    });
  });
  trial.time(multiply, [&] {
    plain::outer_for(0, n,
                     [&](int i) { out[i] = plain::simd_sum(0, n, [&](int j) { return entries[i * n + j] * in[j]; }); });
  });
  Trial::compare(y, out);
}

void compressed_rows(Trial& trial) {
  constexpr int n = 200'000;
  std::vector<int> starts{0};
  for (const int length : noise<int>(n, 1, 3, 20)) starts.push_back(starts.back() + length);
  std::vector<int> columns = noise<int>(starts.back(), 2, 0, 2000);
  for (int i = 0; i < n; ++i) {
    for (int k = starts[i]; k < starts[i + 1]; ++k) columns[k] = (columns[k] + i) % n;
  }
  std::vector<double> entries = noise<double>(starts.back(), 3), in = noise<double>(n, 4), out(n);
  const Array<int> start(trial.context, starts), column(trial.context, columns);
  const Array<double> entry(trial.context, entries), x(trial.context, in), y(trial.context, n);
  const auto multiply = trial.kernel([&] {
    for_each(y, [&](Int i) {
      Double total = 0.0;
      for_range(start[i], start[i + 1], [&](Int k) { total += entry[k] * x[column[k]]; });
      y[i] = total;
    });
  });
  trial.time(multiply, [&] {
    plain::outer_for(0, n, [&](int i) {
      double total = 0;
      for (int k = starts[i]; k < starts[i + 1]; ++k) total += entries[k] * in[columns[k]];
      out[i] = total;
    });
  });
  Trial::compare(y, out, 1e-12);
}

void mandelbrot(Trial& trial) {
  constexpr int n = 384, limit = 100;
  constexpr float pixel = 1.0F / 128;
  const Array<int, 2> steps(trial.context, n);
  const auto draw = trial.kernel([&] {
    for_each(steps, [&](Int i, Int j) {
      Float x = 0.0F, y = 0.0F;
      Int count = 0;
      while_([&] { return count < limit && x * x + y * y < 4; },
             [&] {
               const Float next = x * x - y * y + (j * pixel - 2);
               y = 2 * x * y + (i * pixel - 1.5F), x = next, count += 1;
             });
      steps(i, j) = count;
    });
  });
  std::vector<int> counts(n * n);
  trial.time(draw, [&] {
    plain::outer_for(0, n, [&](int i) {
      for (int j = 0; j < n; ++j) {
        float x = 0, y = 0;
        int count = 0;
        while (count < limit && x * x + y * y < 4) {
          const float next = x * x - y * y + (j * pixel - 2);
          y = 2 * x * y + (i * pixel - 1.5F), x = next, count += 1;
        }
        counts[i * n + j] = count;
      }
    });
  });
  // The peer's fused multiply-adds change a few chaotic pixels, so whole rows are compared.
  const auto row_sums = [](const std::vector<int>& image) {
    std::vector<double> sums(n);
    for (int p = 0; p < n * n; ++p) sums[p / n] += image[p];
    return sums;
  };
  Trial::compare(row_sums(steps.to_vector()), row_sums(counts), 5e-3);
}

void binary_search(Trial& trial) {
  constexpr int n = 100'000, size = 5000;
  std::vector<float> sorted = noise(size, 1), wanted = noise(n, 2);
  std::ranges::sort(sorted);
  const Array<float> table(trial.context, sorted), keys(trial.context, wanted);
  const Array<int> place(trial.context, n);
  const auto search = trial.kernel([&] {
    for_each(keys, [&](Int i) {
      Int low = 0, high = table.extent(0);
      while_([&] { return low < high; },
             [&] {
               const Int middle = (low + high) / 2;
               if_(table[middle] < keys[i], [&] { low = middle + 1; }, [&] { high = middle; });
             });
      place[i] = low;
    });
  });
  std::vector<int> places(n);
  trial.time(search, [&] {
    plain::outer_for(0, n, [&](int i) {
      int low = 0;  // with no branch to mispredict
      for (int left = size; left > 1; left -= left / 2)
        low += left / 2 * static_cast<int>(sorted[low + left / 2 - 1] < wanted[i]);
      places[i] = low + static_cast<int>(sorted[low] < wanted[i]);
    });
  });
  Trial::compare(place, places);
}

const Rows rows{
    {"loops/gravity/2048", gravity},
    {"loops/matrix_product/256^2", matrix_product},
    {"loops/matrix_vector/1000^2", matrix_times_vector},
    {"loops/compressed_rows_double/200k", compressed_rows},
    {"loops/mandelbrot/384^2", mandelbrot},
    {"loops/binary_search/100k", binary_search},
};

}  // namespace
}  // namespace lacuna::bench
