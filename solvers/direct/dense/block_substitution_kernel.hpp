// Triangular solves with many right-hand sides. A row holds `block_lanes` of them side by side, so that each entry of
// the factor multiplies whole vectors.
#pragma once

#include <algorithm>

#include "solvers/direct/dense/kernels.hpp"
#include "solvers/direct/dense/simd.hpp"

namespace lacuna::detail {

template <class T, int Bytes>
struct BlockSubstitutionKernel {
  static void forward(Trapezoid<T> l, int width, double* w, int count) {
    int j = 0;
    for (; j + group <= width; j += group) each_strip(l, w, count, [&](double* x) { forward_group<group>(l, j, x); });
    for (; j + 2 <= width; j += 2) each_strip(l, w, count, [&](double* x) { forward_group<2>(l, j, x); });
    if (j < width) each_strip(l, w, count, [&](double* x) { forward_group<1>(l, j, x); });
  }

  static void backward(Trapezoid<T> l, int width, double* w, int count) {
    int j = width - width % 2;
    if (j < width) each_strip(l, w, count, [&](double* x) { backward_group<1>(l, j, x); });
    while (j % group != 0) {
      j -= 2;
      each_strip(l, w, count, [&](double* x) { backward_group<2>(l, j, x); });
    }
    for (j -= group; j >= 0; j -= group) each_strip(l, w, count, [&](double* x) { backward_group<group>(l, j, x); });
  }

 private:
  using S = Simd<double, Bytes>;
  using Vector = typename S::Vector;

  /// A strip is the part of each row that is worked on at once. With a group of columns, it fills eight registers.
  static constexpr int vectors = std::min(2, block_lanes / S::lanes);
  static constexpr int group = 8 / vectors;

  template <class Body>
  static void each_strip(Trapezoid<T> l, double* w, int count, const Body& body) {
    for (std::int64_t k = 0; k < count; ++k) {
      for (int lane = 0; lane < block_lanes; lane += vectors * S::lanes) body(w + k * l.rows * block_lanes + lane);
    }
  }

  struct Strip {
    Vector parts[vectors];

    void load(const double* x, std::int64_t row) {
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) S::load(parts[v], x + row * block_lanes + v * S::lanes);
    }
    void store(double* x, std::int64_t row) const {
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) S::store(x + row * block_lanes + v * S::lanes, parts[v]);
    }
    void subtract(const Strip& other, double factor) {
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) parts[v] -= other.parts[v] * factor;
    }
  };

  template <int Count>
  static void forward_group(Trapezoid<T> l, int j, double* x) {
    const T* columns[Count];
    Strip known[Count];
#pragma GCC unroll 8
    for (int c = 0; c < Count; ++c) {
      columns[c] = l[j + c];
      known[c].load(x, j + c);
#pragma GCC unroll 8
      for (int k = 0; k < c; ++k) known[c].subtract(known[k], columns[k][j + c]);
      known[c].store(x, j + c);
    }
    for (std::int64_t i = j + Count; i < l.rows; ++i) {
      Strip sum;
      sum.load(x, i);
#pragma GCC unroll 8
      for (int c = 0; c < Count; ++c) sum.subtract(known[c], columns[c][i]);
      sum.store(x, i);
    }
  }

  template <int Count>
  static void backward_group(Trapezoid<T> l, int j, double* x) {
    const T* columns[Count];
    Strip sums[Count];
#pragma GCC unroll 8
    for (int c = 0; c < Count; ++c) {
      columns[c] = l[j + c];
      sums[c].load(x, j + c);
    }
    for (std::int64_t i = l.rows - 1; i >= j + Count; --i) {
      Strip known;
      known.load(x, i);
#pragma GCC unroll 8
      for (int c = 0; c < Count; ++c) sums[c].subtract(known, columns[c][i]);
    }
#pragma GCC unroll 8
    for (int c = Count - 1; c >= 0; --c) {
#pragma GCC unroll 8
      for (int k = c + 1; k < Count; ++k) sums[c].subtract(sums[k], columns[c][j + k]);
      sums[c].store(x, j + c);
    }
  }
};

}  // namespace lacuna::detail
