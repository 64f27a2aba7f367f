// Eigen's fixed-size vectors and matrices in kernels. Any Eigen code that does not branch on values works on them,
// and they mix with host vectors and matrices of the same scalar type.
#pragma once

#include <Eigen/Core>

#include <cstdint>

#include <lacuna/runtime/trace/lasting.hpp>
#include <lacuna/runtime/trace/math.hpp>

namespace lacuna {

template <class T, int Rows, int Columns>
using Matrix = Eigen::Matrix<Var<T>, Rows, Columns>;

template <class T, int Size>
using Vector = Matrix<T, Size, 1>;

/// The coordinates of a cell.
template <int Axes>
using Index = Vector<int, Axes>;

namespace detail {

/// The fixed-size matrix whose coefficient (row, column) is `coefficient(row, column)`.
template <int Rows, int Columns, class Coefficient>
auto tabulate(const Coefficient& coefficient) {
  static_assert(Rows > 0 && Columns > 0, "matrices in kernels have fixed sizes");
  Eigen::Matrix<decltype(coefficient(0, 0)), Rows, Columns> result;
  for (int column = 0; column < Columns; ++column) {
    for (int row = 0; row < Rows; ++row) result(row, column) = coefficient(row, column);
  }
  return result;
}

template <class Derived, class Function>
auto map_coefficients(const Eigen::MatrixBase<Derived>& matrix, const Function& function) {
  const auto& values = matrix.eval();
  return tabulate<Derived::RowsAtCompileTime, Derived::ColsAtCompileTime>(
      [&](int row, int column) { return function(values(row, column)); });
}

/// Variants of the two functions above, with `lasting` results for the user's code.
template <int Rows, int Columns, class Coefficient>
decltype(auto) lasting_matrix(const Coefficient& coefficient) {
  return lasting([&] { return tabulate<Rows, Columns>(coefficient); });
}

template <class Derived, class Function>
decltype(auto) lasting_map(const Eigen::MatrixBase<Derived>& matrix, const Function& function) {
  return lasting([&] { return map_coefficients(matrix, function); });
}

template <class A, class B>
concept SameShape =
    int{A::RowsAtCompileTime} == int{B::RowsAtCompileTime} && int{A::ColsAtCompileTime} == int{B::ColsAtCompileTime};

}  // namespace detail

/// The empty pack keeps this out of Eigen's own calls of `cast<From, To>`, which Clang would try it for.
template <detail::Number T, int&... Nothing, class Derived>
decltype(auto) cast(const Eigen::MatrixBase<Derived>& matrix) {
  return detail::lasting_map(matrix, [](const auto& x) { return cast<T>(x); });
}

template <class Derived>
decltype(auto) floor_to_int(const Eigen::MatrixBase<Derived>& position) {
  return detail::lasting_map(position, [](const auto& x) { return floor_to_int(x); });
}

template <class A, detail::SameShape<A> B>
decltype(auto) select(const Bool& condition, const Eigen::MatrixBase<A>& if_true,
                      const Eigen::MatrixBase<B>& if_false) {
  const auto& a = if_true.eval();
  const auto& b = if_false.eval();
  return detail::lasting_matrix<A::RowsAtCompileTime, A::ColsAtCompileTime>(
      [&](int row, int column) { return select(condition, a(row, column), b(row, column)); });
}

}  // namespace lacuna

namespace Eigen {

template <lacuna::detail::Traced A>
struct NumTraits<A> : NumTraits<typename A::Value> {
  using Host = NumTraits<typename A::Value>;
  using Real = lacuna::Var<typename A::Value>;
  using NonInteger = lacuna::Var<typename Host::NonInteger>;
  using Nested = Real;
  using Literal = Real;
  enum { RequireInitialization = 1 };
};

template <lacuna::detail::Traced A, class Operation>
struct ScalarBinaryOpTraits<A, typename A::Value, Operation> {
  using ReturnType = lacuna::Var<typename A::Value>;
};

template <lacuna::detail::Traced A, class Operation>
struct ScalarBinaryOpTraits<typename A::Value, A, Operation> {
  using ReturnType = lacuna::Var<typename A::Value>;
};

namespace internal {

/// Eigen's blocked products branch on values, so matrices of every size use the plain product.
template <class Left, class Right>
  requires lacuna::detail::Traced<typename remove_all<Left>::type::Scalar> ||
           lacuna::detail::Traced<typename remove_all<Right>::type::Scalar>
struct product_type<Left, Right> {
  enum { value = CoeffBasedProductMode, ret = value };
};

}  // namespace internal

namespace numext {

#define LACUNA_EXTREMA(T)                                                        \
  template <>                                                                    \
  inline lacuna::Var<T> mini(const lacuna::Var<T>& x, const lacuna::Var<T>& y) { \
    return lacuna::min(x, y);                                                    \
  }                                                                              \
  template <>                                                                    \
  inline lacuna::Var<T> maxi(const lacuna::Var<T>& x, const lacuna::Var<T>& y) { \
    return lacuna::max(x, y);                                                    \
  }

LACUNA_EXTREMA(std::int8_t)
LACUNA_EXTREMA(std::uint8_t)
LACUNA_EXTREMA(std::int16_t)
LACUNA_EXTREMA(std::uint16_t)
LACUNA_EXTREMA(std::int32_t)
LACUNA_EXTREMA(std::uint32_t)
LACUNA_EXTREMA(std::int64_t)
LACUNA_EXTREMA(std::uint64_t)
LACUNA_EXTREMA(float)
LACUNA_EXTREMA(double)

#undef LACUNA_EXTREMA

}  // namespace numext
}  // namespace Eigen
