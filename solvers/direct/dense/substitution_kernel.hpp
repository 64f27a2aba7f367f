// Triangular solves. The vectors are `double` whatever the factor is: reading the factor takes the time.
#pragma once

#include "solvers/direct/dense/simd.hpp"
#include "solvers/direct/dense/trapezoid.hpp"

namespace lacuna::detail {

template <class T, int Bytes>
struct SubstitutionKernel {
  static void forward(Trapezoid<T> l, int width, double* w, int count) {
    int j = 0;
    for (; j + group <= width; j += group) each_vector(l, w, count, [&](double* x) { forward_group<group>(l, j, x); });
    for (; j < width; ++j) each_vector(l, w, count, [&](double* x) { forward_group<1>(l, j, x); });
  }

  static void backward(Trapezoid<T> l, int width, double* w, int count) {
    int j = width;
    while (j % group != 0) {
      --j;
      each_vector(l, w, count, [&](double* x) { backward_group<1>(l, j, x); });
    }
    for (j -= group; j >= 0; j -= group) each_vector(l, w, count, [&](double* x) { backward_group<group>(l, j, x); });
  }

 private:
  using Wide = Simd<double, Bytes>;
  using Stored = Simd<T, Wide::lanes * sizeof(T)>;
  using Vector = typename Wide::Vector;
  static constexpr int lanes = Wide::lanes;

  /// Columns that are read together, and that stay in cache while they meet every vector.
  static constexpr int group = 4;

  template <class Body>
  static void each_vector(Trapezoid<T> l, double* w, int count, const Body& body) {
    for (std::int64_t k = 0; k < count; ++k) body(w + k * l.rows);
  }

  static void load_widened(Vector& vector, const T* source) {
    typename Stored::Vector stored;
    Stored::load(stored, source);
    vector = __builtin_convertvector(stored, Vector);
  }

  template <int Count>
  static void forward_group(Trapezoid<T> l, int j, double* x) {
    const T* columns[Count];
    double known[Count];
    for (int c = 0; c < Count; ++c) {
      columns[c] = l[j + c];
      known[c] = x[j + c];
      for (int k = 0; k < c; ++k) known[c] -= columns[k][j + c] * known[k];
      x[j + c] = known[c];
    }
    int i = j + Count;
    for (; i + lanes <= l.rows; i += lanes) {
      Vector sum;
      Vector entries;
      Wide::load(sum, x + i);
      for (int c = 0; c < Count; ++c) {
        load_widened(entries, columns[c] + i);
        sum -= entries * known[c];
      }
      Wide::store(x + i, sum);
    }
    for (; i < l.rows; ++i) {
      for (int c = 0; c < Count; ++c) x[i] -= columns[c][i] * known[c];
    }
  }

  template <int Count>
  static void backward_group(Trapezoid<T> l, int j, double* x) {
    // From the bottom up, so that memory is read in one direction from each group to the next.
    const T* columns[Count];
    for (int c = 0; c < Count; ++c) columns[c] = l[j + c];
    Vector sums[Count] = {};
    int end = l.rows;
    for (; end - lanes >= j + Count; end -= lanes) {
      Vector known;
      Vector entries;
      Wide::load(known, x + end - lanes);
      for (int c = 0; c < Count; ++c) {
        load_widened(entries, columns[c] + end - lanes);
        sums[c] += entries * known;
      }
    }
    for (int c = Count - 1; c >= 0; --c) {
      double sum = 0;
      for (int lane = 0; lane < lanes; ++lane) sum += sums[c][lane];
      for (int i = end - 1; i > j + c; --i) sum += columns[c][i] * x[i];
      x[j + c] -= sum;
    }
  }
};

}  // namespace lacuna::detail
