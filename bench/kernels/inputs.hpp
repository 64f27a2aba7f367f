// Repeatable inputs: noise, particles and meshes.
#pragma once

#include <Eigen/Core>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace lacuna::bench {

using Byte = std::uint8_t;
using Eigen::Matrix3f, Eigen::Vector2f, Eigen::Vector2i, Eigen::Vector3f, Eigen::Vector3i;

enum class Order { sorted, shuffled };

/// Numbers, or the coefficients of vectors, spread evenly from `low` up to but not including `high`.
template <class T = float>
std::vector<T> noise(int count, std::uint64_t seed, double low = 0, double high = 1) {
  std::uint64_t state = seed * 0x9e3779b97f4a7c15;
  const auto next = [&] {
    state = state * 6364136223846793005 + 1442695040888963407;
    return low + (high - low) * 0x1p-22 * static_cast<int>(state >> 42);
  };
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(next());
    } else {
      for (auto& coefficient : value.reshaped()) coefficient = static_cast<typename T::Scalar>(next());
    }
  }
  return values;
}

template <class T>
std::vector<T> in_order(Order order, std::vector<T> values) {
  if (order == Order::shuffled) std::ranges::shuffle(values, std::mt19937(1));
  return values;
}

/// Some particles in each cell of a cube, apart from its two outer layers. They are sorted by cell, row after row.
inline std::vector<Vector3f> particles(int side, int per_cell, Order order) {
  const int inner = side - 4;
  std::vector<Vector3f> points = noise<Vector3f>(inner * inner * inner * per_cell, 7, 2, 2.999);
  for (int n = 0; n < std::ssize(points); ++n) {
    const int cell = n / per_cell;
    points[n] += Vector3i(cell / (inner * inner), cell / inner % inner, cell % inner).cast<float>();
  }
  return in_order(order, std::move(points));
}

/// A crumpled square of triangles.
struct Sheet {
  Sheet(int side, Order order) : points(noise<Vector3f>(side * side, 3, -0.3, 0.3)) {
    for (int i = 0; i < side; ++i) {
      for (int j = 0; j < side; ++j) {
        const int n = i * side + j;
        points[n] += Vector3i(i, j, 0).cast<float>();
        if (i + 1 == side || j + 1 == side) continue;
        triangles.insert(triangles.end(), {{n, n + side, n + 1}, {n + 1, n + side, n + side + 1}});
        edges.insert(edges.end(), {{n, n + 1}, {n, n + side}, {n + 1, n + side}});
      }
    }
    triangles = in_order(order, std::move(triangles));
    edges = in_order(order, std::move(edges));
  }

  std::vector<Vector3f> points;
  std::vector<Vector3i> triangles;
  std::vector<Vector2i> edges;
};

}  // namespace lacuna::bench
