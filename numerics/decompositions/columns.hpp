// Small traced matrices as arrays of columns. Every copy of a Var lengthens the trace, and Eigen makes several copies
// of each coefficient. These types avoid such copies.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <utility>

#include <lacuna/runtime/trace/control.hpp>

namespace lacuna::detail {

template <class T>
inline constexpr T epsilon = std::numeric_limits<T>::epsilon();

template <class T, std::size_t Size>
using Column = std::array<Var<T>, Size>;

template <class T, std::size_t Size>
using SquareMatrix = std::array<Column<T, Size>, Size>;

/// The array of `item(0)`, `item(1)`, and so on.
template <std::size_t Size, class Item>
auto array_of(const Item& item) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<decltype(item(0)), Size>{item(I)...};
  }(std::make_index_sequence<Size>());
}

/// The matrix whose coefficients are `coefficient(row, column)`.
template <std::size_t Size, class Coefficient>
auto columns_of(const Coefficient& coefficient) {
  return array_of<Size>([&](int column) { return array_of<Size>([&](int row) { return coefficient(row, column); }); });
}

template <class T, std::size_t Size>
void store(const SquareMatrix<T, Size>& matrix, Var<T>* coefficients) {
  for (const Column<T, Size>& column : matrix) coefficients = std::ranges::copy(column, coefficients).out;
}

template <class T, std::size_t Size>
Var<T> dot(const Column<T, Size>& a, const Column<T, Size>& b) {
  Var<T> sum = a[0] * b[0];
  for (std::size_t row = 1; row < Size; ++row) sum = fma(a[row], b[row], sum);
  return sum;
}

/// (a, b, c) becomes (b, c, a). As a permutation of columns, it keeps the determinant.
template <class Item>
void cycle(std::array<Item, 3>& items) {
  const Item first = items[0];
  items[0] = items[1];
  items[1] = items[2];
  items[2] = first;
}

/// About the largest magnitude, limited so that its reciprocal is a normal number too. NaN if a coefficient is not
/// finite.
template <class T>
Var<T> magnitude(std::span<const Var<T>> coefficients) {
  constexpr T least = std::numeric_limits<T>::min();
  Var<T> largest = least;
  for (const Var<T>& coefficient : coefficients) largest = max(largest, abs(coefficient));
  return select(isfinite(largest), min(largest, 1 / least), std::numeric_limits<T>::quiet_NaN());
}

/// A matrix as `scale * columns`, where the largest coefficient of `columns` is near 1, so that products of a few
/// coefficients neither overflow nor underflow. If the matrix is not finite, `scale` and `columns` are NaN.
template <class T, std::size_t Size>
struct Scaled {
  explicit Scaled(const SquareMatrix<T, Size>& matrix)
      : scale(
            power_of_two_near(magnitude<T>(array_of<Size * Size>([&](int i) { return matrix[i / Size][i % Size]; })))),
        columns(times(T{1} / scale, matrix)) {}

  /// The identity, or NaN throughout, so that rotations which start from it cannot hide a NaN.
  [[nodiscard]] SquareMatrix<T, Size> identity() const {
    const Var<T> zero = scale * T{0};
    const Var<T> one = zero + T{1};
    return columns_of<Size>([&](int row, int column) { return row == column ? one : zero; });
  }

  Var<T> scale;  ///< a power of two, so that scaling rounds nothing
  SquareMatrix<T, Size> columns;

 private:
  /// The gap between consecutive floats is a power of two. Taking the gap at the square root of x avoids underflow.
  static Var<T> power_of_two_near(const Var<T>& x) {
    const Var<T> root = sqrt(x);
    const Var<T> next = fma(root, T{0.625} * epsilon<T>, root);
    const Var<T> power = (next - root) * (1 / epsilon<T>);
    return power * power;
  }

  static SquareMatrix<T, Size> times(const Var<T>& factor, const SquareMatrix<T, Size>& matrix) {
    return columns_of<Size>([&](int row, int column) { return factor * matrix[column][row]; });
  }
};

}  // namespace lacuna::detail
