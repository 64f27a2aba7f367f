// Plane rotations, as in Golub and Van Loan, "Matrix Computations". Their inputs come from a Scaled matrix.
#pragma once

#include "numerics/decompositions/columns.hpp"

namespace lacuna::detail {

/// Jacobi's method converges quadratically and needs about a quarter of this many rotations, even in double.
inline constexpr int most_jacobi_rotations = 48;

template <class T>
struct Rotation {
  Var<T> cosine;
  Var<T> sine;

  /// Givens' rotation, which turns (x, y) into (its length, 0). The identity if that length is negligible.
  static Rotation givens(const Var<T>& x, const Var<T>& y) {
    const Var<T> squared = fma(x, x, y * y);
    const Var<T> length = sqrt(squared);
    const Bool negligible = squared < std::numeric_limits<T>::min() / epsilon<T>;
    return {select(negligible, T{1}, x / length), select(negligible, T{0}, y / length)};
  }

  /// Jacobi's rotation: the smallest that makes [[first, off], [off, second]] diagonal.
  static Rotation jacobi(const Var<T>& first, const Var<T>& second, const Var<T>& off) {
    constexpr T negligible = epsilon<T> * epsilon<T> * T{0x1p-16};  // keeps a multiple of the identity from 0 / 0
    const Var<T> half_gap = (first - second) * T{0.5};
    const Var<T> off_squared = off * off;
    const Var<T> adjacent = sqrt(fma(half_gap, half_gap, off_squared)) + (abs(half_gap) + negligible);
    const Var<T> length = sqrt(fma(adjacent, adjacent, off_squared));
    return {adjacent / length, select(half_gap < T{0}, -off, off) / length};
  }

  /// The identity, or a rotation by 90 degrees, which exchanges two columns exactly and keeps the determinant.
  static Rotation exchange_if(const Bool& condition) { return {cast<T>(!condition), cast<T>(condition)}; }

  void turn(Var<T>& x, Var<T>& y) const {
    const Var<T> turned = fma(cosine, x, sine * y);
    y = fma(cosine, y, -sine * x);
    x = turned;
  }

  template <std::size_t Size>
  void turn(Column<T, Size>& x, Column<T, Size>& y) const {
    for (std::size_t row = 0; row < Size; ++row) turn(x[row], y[row]);
  }
};

/// Diagonalizes the symmetric [[first, off], [off, second]] in place, and returns the rotation that does it.
template <class T>
Rotation<T> diagonalize(Var<T>& first, Var<T>& second, const Var<T>& off) {
  Rotation<T> rotation = Rotation<T>::jacobi(first, second, off);
  const Var<T> shift = rotation.sine / rotation.cosine * off;
  first += shift;
  second -= shift;
  return rotation;
}

/// Sorts the keys in increasing order, and permutes the columns of each matrix alike, keeping its determinant.
template <class T, std::size_t Size, class... Matrices>
void sort_columns(Column<T, Size>& keys, Matrices&... matrices) {
  for (std::size_t sorted = 1; sorted < Size; ++sorted) {
    for (std::size_t right = sorted; right > 0; --right) {
      const Bool out_of_order = keys[right] < keys[right - 1];
      const Var<T> lower = select(out_of_order, keys[right], keys[right - 1]);
      keys[right] = select(out_of_order, keys[right - 1], keys[right]);
      keys[right - 1] = lower;
      const auto exchange = Rotation<T>::exchange_if(out_of_order);
      (exchange.turn(matrices[right - 1], matrices[right]), ...);
    }
  }
}

}  // namespace lacuna::detail
