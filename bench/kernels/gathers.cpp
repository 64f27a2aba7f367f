// Reads at computed indices, on meshes and from grids.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"
#include "bench/kernels/trilinear.hpp"

namespace lacuna::bench {
namespace {

void look_up(Trial& trial) {
  constexpr int n = 1'000'000, size = 16'000'000;
  std::vector<float> values = noise(size, 1), out(n);
  const std::vector<int> indices = noise<int>(n, 2, 0, size);
  const Array<float> table(trial.context, values), found(trial.context, n);
  const Array<int> index(trial.context, indices);
  const auto step = trial.kernel([&] { for_each(index, [&](Int i) { found[i] = table[index[i]]; }); });
  trial.time(step, [&] { plain::flat_for(0, n, [&](int i) { out[i] = values[indices[i]]; }); });
  Trial::compare(found, out, 0);
}

template <Order Triangles>
void triangle_areas(Trial& trial) {
  const Sheet sheet(400, Triangles);
  const int n = static_cast<int>(sheet.triangles.size());
  const Array<Vector3f> x(trial.context, sheet.points);
  const Array<Vector3i> corners(trial.context, sheet.triangles);
  const Array<float> area(trial.context, n);
  const auto measure = trial.kernel([&] {
    for_each(corners, [&](Int t) {
      const Index<3> c = corners[t];
      area[t] = 0.5F * (x[c[1]] - x[c[0]]).cross(x[c[2]] - x[c[0]]).norm();
    });
  });
  std::vector<float> areas(n);
  trial.time(measure, [&] {
    plain::flat_for(0, n, [&, p = sheet.points.data()](int t) {
      const Vector3i& c = sheet.triangles[t];
      areas[t] = 0.5F * (p[c[1]] - p[c[0]]).cross(p[c[2]] - p[c[0]]).norm();
    });
  });
  Trial::compare(area, areas);
}

template <Order Particles>
void sample_velocity(Trial& trial) {
  constexpr int n = 48;
  const std::vector<Vector3f> points = particles(n, 4, Particles), cube = noise<Vector3f>(n * n * n, 1);
  const int count = static_cast<int>(points.size());
  const auto grid = trial.array<3>(n, cube);
  const Array<Vector3f> x(trial.context, points), v(trial.context, count);
  const auto transfer = trial.kernel([&] {
    for_each(x, [&](Int i) {
      Vector<float, 3> total = Vector3f::Zero();
      for_corners(x[i], [&](Index<3> p, Float weight) { total += weight * grid[p]; });
      v[i] = total;
    });
  });
  std::vector<Vector3f> out(count);
  trial.time(transfer, [&] {
    plain::flat_for(0, count, [&](int i) { out[i] = plain::Trilinear<n>(points[i]).sample(cube.data()); });
  });
  Trial::compare(v, out);
}

void rotate_image(Trial& trial) {
  constexpr int n = 700;
  std::vector<float> a = noise(n * n, 1), b(n * n);
  const Array<float, 2> image = trial.array<2>(n, a), turned(trial.context, n);
  const auto turn = trial.kernel([&] {
    for_each(turned, [&](Int i, Int j) {
      turned(i, j) = sample_linear(image, Vector<float, 2>(0.96F * i - 0.28F * j + 100, 0.28F * i + 0.96F * j - 90),
                                   Border::clamp);
    });
  });
  trial.time(turn, [&] {
    plain::outer_for(0, n, [&](int i) {
      plain::simd_for(0, n, [&](int j) {
        const float x = std::clamp<float>(0.96F * i - 0.28F * j + 100, 0, n - 1),
                    y = std::clamp<float>(0.28F * i + 0.96F * j - 90, 0, n - 1);
        const int row = std::min(static_cast<int>(x), n - 2), column = std::min(static_cast<int>(y), n - 2);
        const auto line = [&](int p) { return a[p] + (y - column) * (a[p + 1] - a[p]); };
        const float top = line(row * n + column), bottom = line(row * n + n + column);
        b[i * n + j] = top + (x - row) * (bottom - top);
      });
    });
  });
  Trial::compare(turned, b, 1e-3);
}

const Rows rows{
    {"gathers/look_up/1M_of_16M", look_up},
    {"gathers/triangle_areas/sorted", triangle_areas<Order::sorted>},
    {"gathers/triangle_areas/shuffled", triangle_areas<Order::shuffled>},
    {"gathers/grid_to_particles/sorted", sample_velocity<Order::sorted>},
    {"gathers/grid_to_particles/shuffled", sample_velocity<Order::shuffled>},
    {"gathers/rotate_image/700^2", rotate_image},
};

}  // namespace
}  // namespace lacuna::bench
