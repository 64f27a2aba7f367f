#pragma once

#include <type_traits>

#include <lacuna/sparse/operands.hpp>

namespace lacuna::detail {

/// The same row of N right-hand sides. Each entry of a factor is then read once for all of them, by vector operations.
/// A lane's arithmetic does not depend on N, which is 1 or even.
template <int N>
struct Lanes {
  /// What every 64-bit processor has a register for.
  using Pair [[gnu::vector_size(16)]] = double;
  using Part = std::conditional_t<N == 1, double, Pair>;
  static constexpr int part_count = (N + 1) / 2;

  Part parts[part_count];

  /// Lane k gets `number(k)`.
  template <class Number>
  static Lanes of(const Number& number) {
    Lanes lanes;
    if constexpr (N == 1) {
      lanes.parts[0] = number(0);
    } else {
      for (int k = 0; k < part_count; ++k) lanes.parts[k] = Pair{number(2 * k), number(2 * k + 1)};
    }
    return lanes;
  }

  /// A row of the columns from `first` on. Lanes past the last column are zero.
  static Lanes load(Columns<double> x, std::int64_t first, int row) {
    const double* numbers = x[first] + row;
    if (N == 1 || first + N <= x.count) return of([&](int k) { return numbers[k * x.stride]; });
    return of([&](int k) { return first + k < x.count ? numbers[k * x.stride] : 0.0; });
  }

  void store(Columns<double> x, std::int64_t first, int row) const {
    double* numbers = x[first] + row;
    if constexpr (N == 1) {
      *numbers = parts[0];
    } else {
      for (int k = 0; k < N; ++k) {
        if (first + k < x.count) numbers[k * x.stride] = parts[k / 2][k % 2];
      }
    }
  }

  Lanes& operator+=(const Lanes& other) {
    for (int k = 0; k < part_count; ++k) parts[k] += other.parts[k];
    return *this;
  }
  Lanes& operator-=(const Lanes& other) {
    for (int k = 0; k < part_count; ++k) parts[k] -= other.parts[k];
    return *this;
  }
  friend Lanes operator-(Lanes a, const Lanes& b) { return a -= b; }
  friend Lanes operator*(double factor, const Lanes& lanes) {
    Lanes product;
    for (int k = 0; k < part_count; ++k) product.parts[k] = factor * lanes.parts[k];
    return product;
  }
  friend Lanes operator/(const Lanes& lanes, double divisor) {
    Lanes quotient;
    for (int k = 0; k < part_count; ++k) quotient.parts[k] = lanes.parts[k] / divisor;
    return quotient;
  }
};

}  // namespace lacuna::detail
