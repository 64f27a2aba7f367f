// Additions and minima at computed indices of arrays. The time includes clearing the target.
#include "bench/kernels/inputs.hpp"
#include "bench/kernels/plain.hpp"
#include "bench/kernels/trial.hpp"
#include "bench/kernels/trilinear.hpp"

namespace lacuna::bench {
namespace {

template <class T, int Bins>
void histogram(Trial& trial) {
  constexpr int n = 2'000'000;
  const std::vector<T> samples = noise<T>(n, 1, 0, Bins);
  const Array<T> values(trial.context, samples);
  const Array<int> counts(trial.context, Bins);
  const auto count = trial.kernel([&] { for_each(values, [&](Int i) { counts[cast<int>(values[i])] += 1; }); });
  plain::Sums<int> sums(Bins);
  trial.time([&] { counts.fill(0), count(); },
             [&] { sums.scatter(n, [&](int i, int* to) { ++to[static_cast<int>(samples[i])]; }); });
  Trial::compare(counts, sums.values());
}

template <int Side, Order Edges>
void springs(Trial& trial) {
  const Sheet sheet(Side, Edges);
  const Array<Vector3f> x(trial.context, sheet.points), force(trial.context, Side * Side);
  const Array<Vector2i> edges(trial.context, sheet.edges);
  const auto pull = trial.kernel([&] {
    for_each(edges, [&](Int e) {
      const Int a = edges[e][0], b = edges[e][1];
      const Vector<float, 3> d = x[b] - x[a], f = d * (5 - 4 / d.norm());
      force[a] += f, force[b] -= f;
    });
  });
  plain::Sums<Vector3f> sums(Side * Side);
  trial.time([&] { force.fill(Vector3f::Zero()), pull(); },
             [&] {
               sums.scatter(std::ssize(sheet.edges), [&](int e, Vector3f* to) {
                 const int a = sheet.edges[e][0], b = sheet.edges[e][1];
                 const Vector3f d = sheet.points[b] - sheet.points[a], f = d * (5 - 4 / d.norm());
                 to[a] += f, to[b] -= f;
               });
             });
  Trial::compare(force, sums.values());
}

void vertex_normals(Trial& trial) {
  constexpr int side = 300;
  const Sheet sheet(side, Order::sorted);
  std::vector<Eigen::Vector3d> points;
  points.reserve(sheet.points.size());
  for (const Vector3f& point : sheet.points) points.emplace_back(point.cast<double>());
  const Array<Eigen::Vector3d> x(trial.context, points), normal(trial.context, side * side);
  const Array<Vector3i> corners(trial.context, sheet.triangles);
  const auto add = trial.kernel([&] {
    for_each(corners, [&](Int t) {
      const Index<3> c = corners[t];
      const Vector<double, 3> area = (x[c[1]] - x[c[0]]).cross(x[c[2]] - x[c[0]]);
      for (int k = 0; k < 3; ++k) normal[c[k]] += area;
    });
  });
  plain::Sums<Eigen::Vector3d> sums(side * side);
  trial.time([&] { normal.fill(Eigen::Vector3d::Zero()), add(); },
             [&] {
               sums.scatter(std::ssize(sheet.triangles), [&](int t, Eigen::Vector3d* to) {
                 const Vector3i c = sheet.triangles[t];
                 const Eigen::Vector3d area = (points[c[1]] - points[c[0]]).cross(points[c[2]] - points[c[0]]);
                 for (int k = 0; k < 3; ++k) to[c[k]] += area;
               });
             });
  Trial::compare(normal, sums.values(), 1e-12);
}

/// Only the particles with some charge take part, so the additions are under a branch.
template <Order Particles>
void deposit(Trial& trial) {
  constexpr int n = 48;
  const std::vector<Vector3f> points = particles(n, 4, Particles);
  const std::vector<float> charges = noise(static_cast<int>(points.size()), 1, -0.02, 1);
  const Array<Vector3f> x(trial.context, points);
  const Array<float> charge(trial.context, charges);
  const Array<float, 3> density(trial.context, n);
  const auto spread = trial.kernel([&] {
    for_each(x, [&](Int i) {
      if_(charge[i] > 0,
          [&] { for_corners(x[i], [&](Index<3> p, Float weight) { density[p] += weight * charge[i]; }); });
    });
  });
  plain::Sums<float> sums(n * n * n);
  trial.time([&] { density.fill(0), spread(); },
             [&] {
               sums.scatter(std::ssize(points), [&](int i, float* to) {
                 if (charges[i] > 0) plain::Trilinear<n>(points[i]).deposit(to, charges[i]);
               });
             });
  Trial::compare(density, sums.values());
}

void depth_buffer(Trial& trial) {
  constexpr int n = 1'000'000, side = 256;
  const std::vector<Vector3f> points = noise<Vector3f>(n, 1);
  const Array<Vector3f> x(trial.context, points);
  const Array<float, 2> depth(trial.context, side);
  const auto draw = trial.kernel([&] {
    for_each(x, [&](Int i) { atomic_min(depth(cast<int>(x[i].x() * side), cast<int>(x[i].y() * side)), x[i].z()); });
  });
  std::vector<std::vector<float>> layers(plain::thread_count());
  trial.time(
      [&] { depth.fill(1), draw(); },
      [&] {
        const int parts = plain::use_threads ? plain::thread_count() : 1;
        plain::outer_for(0, parts, [&](int part) {
          layers[part].assign(side * side, 1);
          for (int i = n * part / parts, last = n * (part + 1) / parts; i < last; ++i) {
            float& nearest =
                layers[part][static_cast<int>(points[i].x() * side) * side + static_cast<int>(points[i].y() * side)];
            nearest = std::min(nearest, points[i].z());
          }
        });
        for (int part = 1; part < parts; ++part)
          std::ranges::transform(layers[0], layers[part], layers[0].begin(), std::ranges::min);
      });
  Trial::compare(depth, layers[0], 0);
}

const Rows rows{
    {"scatters/histogram_bytes/256_bins", histogram<Byte, 256>},
    {"scatters/histogram/1M_bins", histogram<float, 1 << 20>},
    {"scatters/springs/small", springs<32, Order::sorted>},
    {"scatters/springs/sorted", springs<400, Order::sorted>},
    {"scatters/springs/shuffled", springs<400, Order::shuffled>},
    {"scatters/vertex_normals_double", vertex_normals},
    {"scatters/deposit/sorted", deposit<Order::sorted>},
    {"scatters/deposit/shuffled", deposit<Order::shuffled>},
    {"scatters/depth_minimum/1M", depth_buffer},
};

}  // namespace
}  // namespace lacuna::bench
