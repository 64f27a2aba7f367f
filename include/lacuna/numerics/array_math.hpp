// Arithmetic on whole arrays, element by element, with the meanings that it has in a kernel.
//
// An operand is an Array, a Scalar, or a host number, vector or matrix. A host operand takes the arrays' floating-point
// type if they have one. Arrays are broadcast as in NumPy, and extents that do not match are a
// UsageError. The result is a new Array or Scalar, which is differentiable if an operand is. The result is lazy: one
// kernel computes a whole expression when its value is first needed, and any KernelError or MemoryError is thrown then.
// Writing to an operand later does not change the result.
//
// Fields may take the place of the arrays. The result is then a FieldExpression.
#pragma once

#include <lacuna/numerics/elementwise.hpp>
#include <lacuna/runtime/trace/bits.hpp>
#include <lacuna/runtime/trace/more_math.hpp>

namespace lacuna {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and names
#define LACUNA_BINARY(symbol)                                                                   \
  template <class A, class B>                                                                   \
    requires detail::ArrayOperands<A, B>                                                        \
  [[nodiscard]] auto operator symbol(const A& a, const B& b) {                                  \
    const auto of = [](const auto& x, const auto& y) { return detail::evaluated(x symbol y); }; \
    return detail::elementwise(#symbol, of, a, b);                                              \
  }

#define LACUNA_UNARY(symbol)                                                                           \
  template <detail::ArrayLike A>                                                                       \
  [[nodiscard]] auto operator symbol(const A& a) {                                                     \
    return detail::elementwise(#symbol, [](const auto& x) { return detail::evaluated(symbol x); }, a); \
  }

/// These change the array in place, at once, and every alias sees the change.
#define LACUNA_IN_PLACE(assignment, symbol)                                                     \
  template <detail::ArrayLike A, class B>                                                       \
    requires detail::ArrayOperands<A, B> && (!detail::is_scalar<A> || detail::is_scalar<B>)     \
  void operator assignment(const A& target, const B& operand) {                                 \
    const auto of = [](const auto& x, const auto& y) { return detail::evaluated(x symbol y); }; \
    detail::elementwise_in_place(#assignment, of, target, operand);                             \
  }

/// Vectors and matrices go coefficient by coefficient.
#define LACUNA_OF_ONE(name)                                                                   \
  template <detail::ArrayLike A>                                                              \
  [[nodiscard]] auto name(const A& a) {                                                       \
    const auto of = [](const auto& element) {                                                 \
      return detail::on_coefficients([](const auto& x) { return lacuna::name(x); }, element); \
    };                                                                                        \
    return detail::elementwise(#name, of, a);                                                 \
  }

#define LACUNA_OF_SEVERAL(name, arity)                                                            \
  template <class... A>                                                                           \
    requires(sizeof...(A) == (arity) && detail::ArrayOperands<A...>)                              \
  [[nodiscard]] auto name(const A&... a) {                                                        \
    return detail::elementwise(#name, [](const auto&... x) { return lacuna::name(x...); }, a...); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
LACUNA_BINARY(+) LACUNA_BINARY(-) LACUNA_BINARY(*) LACUNA_BINARY(/) LACUNA_BINARY(%)
LACUNA_BINARY(&) LACUNA_BINARY(|) LACUNA_BINARY(^) LACUNA_BINARY(<<) LACUNA_BINARY(>>)
LACUNA_BINARY(==) LACUNA_BINARY(!=) LACUNA_BINARY(<) LACUNA_BINARY(<=) LACUNA_BINARY(>) LACUNA_BINARY(>=)
LACUNA_BINARY(&&) LACUNA_BINARY(||)
LACUNA_UNARY(-) LACUNA_UNARY(~) LACUNA_UNARY(!)
LACUNA_IN_PLACE(+=, +) LACUNA_IN_PLACE(-=, -) LACUNA_IN_PLACE(*=, *) LACUNA_IN_PLACE(/=, /)

LACUNA_OF_ONE(abs) LACUNA_OF_ONE(sqrt) LACUNA_OF_ONE(cbrt) LACUNA_OF_ONE(rcp) LACUNA_OF_ONE(rsqrt) LACUNA_OF_ONE(erf)
LACUNA_OF_ONE(floor) LACUNA_OF_ONE(ceil) LACUNA_OF_ONE(round) LACUNA_OF_ONE(trunc) LACUNA_OF_ONE(floor_to_int)
LACUNA_OF_ONE(exp) LACUNA_OF_ONE(exp2) LACUNA_OF_ONE(expm1)
LACUNA_OF_ONE(log) LACUNA_OF_ONE(log2) LACUNA_OF_ONE(log10) LACUNA_OF_ONE(log1p)
LACUNA_OF_ONE(sin) LACUNA_OF_ONE(cos) LACUNA_OF_ONE(tan) LACUNA_OF_ONE(csc) LACUNA_OF_ONE(sec) LACUNA_OF_ONE(cot)
LACUNA_OF_ONE(asin) LACUNA_OF_ONE(acos) LACUNA_OF_ONE(atan) LACUNA_OF_ONE(acsc) LACUNA_OF_ONE(asec) LACUNA_OF_ONE(acot)
LACUNA_OF_ONE(sinh) LACUNA_OF_ONE(cosh) LACUNA_OF_ONE(tanh) LACUNA_OF_ONE(csch) LACUNA_OF_ONE(sech) LACUNA_OF_ONE(coth)
LACUNA_OF_ONE(asinh) LACUNA_OF_ONE(acosh) LACUNA_OF_ONE(atanh)
LACUNA_OF_ONE(acsch) LACUNA_OF_ONE(asech) LACUNA_OF_ONE(acoth)
LACUNA_OF_ONE(isnan) LACUNA_OF_ONE(isinf) LACUNA_OF_ONE(isfinite)
LACUNA_OF_ONE(popcount) LACUNA_OF_ONE(countl_zero) LACUNA_OF_ONE(countr_zero)
LACUNA_OF_SEVERAL(min, 2) LACUNA_OF_SEVERAL(max, 2) LACUNA_OF_SEVERAL(clamp, 3) LACUNA_OF_SEVERAL(fma, 3)
LACUNA_OF_SEVERAL(pow, 2) LACUNA_OF_SEVERAL(atan2, 2) LACUNA_OF_SEVERAL(hypot, 2) LACUNA_OF_SEVERAL(copysign, 2)
LACUNA_OF_SEVERAL(rotl, 2) LACUNA_OF_SEVERAL(rotr, 2) LACUNA_OF_SEVERAL(mul_hi, 2) LACUNA_OF_SEVERAL(fmod, 2)
// clang-format on

#undef LACUNA_BINARY
#undef LACUNA_UNARY
#undef LACUNA_IN_PLACE
#undef LACUNA_OF_ONE
#undef LACUNA_OF_SEVERAL

template <detail::ArrayLike A>
[[nodiscard]] auto sincos(const A& a) {
  return std::pair(sin(a), cos(a));
}

/// Converts each number as `static_cast` does.
template <detail::Number T, detail::ArrayLike A>
[[nodiscard]] auto cast(const A& a) {
  return detail::elementwise("cast", [](const auto& x) { return lacuna::cast<T>(x); }, a);
}

/// Reads the bits of each number as a T of the same size.
template <detail::Number T, detail::ArrayLike A>
[[nodiscard]] auto bit_cast(const A& a) {
  const auto of = [](const auto& element) {
    return detail::on_coefficients([](const auto& x) { return lacuna::bit_cast<T>(x); }, element);
  };
  return detail::elementwise("bit_cast", of, a);
}

/// The side that is not taken passes no gradient, and no NaN.
template <detail::ArrayLike Mask, class A, class B>
  requires std::same_as<detail::ElementOf<Mask>, bool> && detail::ArrayOperands<Mask, A, B>
[[nodiscard]] auto select(const Mask& mask, const A& if_true, const B& if_false) {
  const auto of = []<class X>(const Bool& condition, const X& x, const auto& y) {
    if constexpr (detail::LocalStruct<X>) {
      X chosen = y;
      if_(condition, [&] { chosen = x; });
      return chosen;
    } else {
      return lacuna::select(condition, x, y);
    }
  };
  return detail::elementwise("select", of, mask, if_true, if_false);
}

/// Applies `function` to each element. The function is traced like a kernel's body, so it may branch, loop and read
/// other data. It returns a Var, a vector or matrix of them, or a Struct. Unlike the other operations here, `map` runs
/// at once, so captures are never stale, and host numbers keep their types. Of fields, it gives a FieldExpression that
/// holds a copy of the function, which is traced when that expression is used.
template <class Function, class... A>
  requires detail::ArrayOperands<A...>
[[nodiscard]] auto map(Function&& function, const A&... operands) {
  using Held = std::conditional_t<(detail::FieldLike<A> || ...), std::decay_t<Function>, decltype(std::ref(function))>;
  return detail::elementwise_as<void>({.name = "map", .is_lazy = false, .has_captures = true}, Held(function),
                                      operands...);
}

/// The same values, as a constant.
template <detail::ArrayLike A>
[[nodiscard]] auto detach(const A& a) {
  return detail::elementwise_as<void>({.name = "detach", .is_constant = true}, [](const auto& x) { return x; }, a);
}

/// The same values, computed now into an array that has this name in messages and in a tape's graph.
template <detail::ArrayLike A>
  requires(!detail::FieldLike<A>)
[[nodiscard]] A named(const A& a, std::string name) {
  const detail::ElementOperation operation{.name = "named", .is_lazy = false, .result_name = std::move(name)};
  return detail::elementwise_as<void>(operation, [](const auto& x) { return x; }, a);
}

}  // namespace lacuna
