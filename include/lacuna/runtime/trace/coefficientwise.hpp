// The maths functions of kernels, applied to each coefficient of a vector or matrix. All vector or matrix operands of a
// call must have the same shape, and a number is broadcast to every coefficient.
#pragma once

#include <algorithm>

#include <lacuna/runtime/trace/bits.hpp>
#include <lacuna/runtime/trace/more_math.hpp>
#include <lacuna/runtime/trace/std_names.hpp>

namespace lacuna {

namespace detail {

template <class Derived>
const Eigen::MatrixBase<Derived>& as_matrix(const Eigen::MatrixBase<Derived>* matrix) {
  return *matrix;
}

template <class A>
concept MatrixOperand = requires(const A* a) { as_matrix(a); } && Operand<typename A::Scalar>;

template <class A>
concept TracedNumbers = Traced<A> || (MatrixOperand<A> && Traced<typename A::Scalar>);

template <class... A>
concept CoefficientwiseOperands =
    ((Operand<A> || MatrixOperand<A>) && ...) && (MatrixOperand<A> || ...) && (TracedNumbers<A> || ...);

/// The rows and columns of an operand, or zeros for a number.
template <class A>
constexpr std::pair<int, int> rows_and_columns() {
  if constexpr (MatrixOperand<A>) return {A::RowsAtCompileTime, A::ColsAtCompileTime};
  return {};
}

template <class Function, class... A>
decltype(auto) coefficientwise(const Function& function, const A&... operands) {
  constexpr std::pair<int, int> shape = std::max({rows_and_columns<A>()...});
  static_assert(((Operand<A> || rows_and_columns<A>() == shape) && ...), "the vectors or matrices differ in shape");
  const auto coefficient = []<class X>(const X& operand, [[maybe_unused]] int row, [[maybe_unused]] int column) {
    if constexpr (Operand<X>) {
      return evaluated(operand);
    } else {
      return evaluated(as_matrix(&operand)(row, column));
    }
  };
  return lasting_matrix<shape.first, shape.second>(
      [&](int row, int column) { return function(coefficient(operands, row, column)...); });
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define LACUNA_OF(arity, name)                                                                        \
  template <class... A>                                                                               \
    requires(sizeof...(A) == (arity) && detail::CoefficientwiseOperands<A...>)                        \
  decltype(auto) name(const A&... operands) {                                                         \
    return detail::coefficientwise([](const auto&... x) { return lacuna::name(x...); }, operands...); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
LACUNA_OF(1, abs) LACUNA_OF(1, sqrt) LACUNA_OF(1, cbrt) LACUNA_OF(1, rcp) LACUNA_OF(1, rsqrt) LACUNA_OF(1, erf)
LACUNA_OF(1, floor) LACUNA_OF(1, ceil) LACUNA_OF(1, round) LACUNA_OF(1, trunc)
LACUNA_OF(1, exp) LACUNA_OF(1, exp2) LACUNA_OF(1, expm1)
LACUNA_OF(1, log) LACUNA_OF(1, log2) LACUNA_OF(1, log10) LACUNA_OF(1, log1p)
LACUNA_OF(1, sin) LACUNA_OF(1, cos) LACUNA_OF(1, tan) LACUNA_OF(1, csc) LACUNA_OF(1, sec) LACUNA_OF(1, cot)
LACUNA_OF(1, asin) LACUNA_OF(1, acos) LACUNA_OF(1, atan) LACUNA_OF(1, acsc) LACUNA_OF(1, asec) LACUNA_OF(1, acot)
LACUNA_OF(1, sinh) LACUNA_OF(1, cosh) LACUNA_OF(1, tanh) LACUNA_OF(1, csch) LACUNA_OF(1, sech) LACUNA_OF(1, coth)
LACUNA_OF(1, asinh) LACUNA_OF(1, acosh) LACUNA_OF(1, atanh)
LACUNA_OF(1, acsch) LACUNA_OF(1, asech) LACUNA_OF(1, acoth)
LACUNA_OF(1, isnan) LACUNA_OF(1, isinf) LACUNA_OF(1, isfinite)
LACUNA_OF(1, popcount) LACUNA_OF(1, countl_zero) LACUNA_OF(1, countr_zero)
LACUNA_OF(2, min) LACUNA_OF(2, max) LACUNA_OF(2, pow) LACUNA_OF(2, atan2) LACUNA_OF(2, hypot)
LACUNA_OF(2, fmod) LACUNA_OF(2, copysign) LACUNA_OF(2, rotl) LACUNA_OF(2, rotr) LACUNA_OF(2, mul_hi)
LACUNA_OF(3, clamp) LACUNA_OF(3, fma)
// clang-format on

#undef LACUNA_OF

                                                template <detail::Number T, detail::CoefficientwiseOperands A>
                                                decltype(auto) bit_cast(const A& matrix) {
  return detail::coefficientwise([](const auto& x) { return lacuna::bit_cast<T>(x); }, matrix);
}

}  // namespace lacuna
