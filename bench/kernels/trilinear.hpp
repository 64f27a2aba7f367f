// Trilinear weights, for the kernels and for their peers.
#pragma once

#include <lacuna/lacuna.hpp>

#include "bench/kernels/inputs.hpp"

namespace lacuna::bench {

/// In a kernel: calls `visit(cell, weight)` for the eight cells around a position.
template <class Visit>
void for_corners(const Vector<float, 3>& x, Visit visit) {
  const Index<3> base = floor_to_int(x);
  const Vector<float, 3> t = x - cast<float>(base);
  for (int corner = 0; corner < 8; ++corner) {
    const Vector3i step(corner / 4, corner / 2 % 2, corner % 2);
    Float weight = 1.0F;
    for (int axis = 0; axis < 3; ++axis) weight *= step[axis] == 1 ? Float(t[axis]) : 1 - t[axis];
    visit(base + step, weight);
  }
}

namespace plain {

/// A position with no negative coordinate, in a dense cube of `Side` cells each way.
template <int Side>
struct Trilinear {
  Trilinear(float x, float y, float z) {
    const int i = static_cast<int>(x), j = static_cast<int>(y), k = static_cast<int>(z);
    base = (i * Side + j) * Side + k;
    a = x - i, b = y - j, c = z - k;
  }
  explicit Trilinear(const Vector3f& x) : Trilinear(x[0], x[1], x[2]) {}

  template <class T>
  T sample(const T* cube) const {
    const auto mix = [](const T& low, const T& high, float t) -> T { return low + t * (high - low); };
    const auto row = [&](int first) { return mix(cube[first], cube[first + 1], c); };
    const auto plane = [&](int first) { return mix(row(first), row(first + Side), b); };
    return mix(plane(base), plane(base + Side * Side), a);
  }

  void deposit(float* cube, float amount) const {
    const auto row = [&](int first, float share) { cube[first] += share * (1 - c), cube[first + 1] += share * c; };
    const auto plane = [&](int first, float share) { row(first, share * (1 - b)), row(first + Side, share * b); };
    plane(base, amount * (1 - a));
    plane(base + Side * Side, amount * a);
  }

  int base;
  float a, b, c;
};

}  // namespace plain
}  // namespace lacuna::bench
