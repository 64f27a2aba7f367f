// Maths functions for kernels, with the meanings of <cmath>. All are vectorized, and the transcendental ones are
// within a unit or two in the last place. Generic code finds them by argument-dependent lookup.
#pragma once

#include <limits>

#include <lacuna/runtime/trace/operators.hpp>

namespace lacuna {

namespace detail {

/// The type in which <cmath> would compute: float if all operands are float, and otherwise double.
template <class... A>
using FloatType = std::conditional_t<(std::same_as<ValueType<A>, float> && ...), float, double>;

}  // namespace detail

#define LACUNA_REAL_FUNCTION(name, arity)                                  \
  template <class... A>                                                    \
    requires(sizeof...(A) == (arity) && detail::TracedOperands<A...>)      \
  auto name(const A&... x) {                                               \
    return detail::apply<detail::FloatType<A...>>(detail::Op::name, x...); \
  }

LACUNA_REAL_FUNCTION(sqrt, 1)
LACUNA_REAL_FUNCTION(cbrt, 1)
LACUNA_REAL_FUNCTION(floor, 1)
LACUNA_REAL_FUNCTION(ceil, 1)
LACUNA_REAL_FUNCTION(round, 1)
LACUNA_REAL_FUNCTION(trunc, 1)
LACUNA_REAL_FUNCTION(sin, 1)
LACUNA_REAL_FUNCTION(cos, 1)
LACUNA_REAL_FUNCTION(tan, 1)
LACUNA_REAL_FUNCTION(asin, 1)
LACUNA_REAL_FUNCTION(acos, 1)
LACUNA_REAL_FUNCTION(atan, 1)
LACUNA_REAL_FUNCTION(sinh, 1)
LACUNA_REAL_FUNCTION(cosh, 1)
LACUNA_REAL_FUNCTION(tanh, 1)
LACUNA_REAL_FUNCTION(atanh, 1)
LACUNA_REAL_FUNCTION(exp, 1)
LACUNA_REAL_FUNCTION(exp2, 1)
LACUNA_REAL_FUNCTION(expm1, 1)
LACUNA_REAL_FUNCTION(log, 1)
LACUNA_REAL_FUNCTION(log2, 1)
LACUNA_REAL_FUNCTION(log10, 1)
LACUNA_REAL_FUNCTION(log1p, 1)
LACUNA_REAL_FUNCTION(erf, 1)
LACUNA_REAL_FUNCTION(atan2, 2)
LACUNA_REAL_FUNCTION(pow, 2)
LACUNA_REAL_FUNCTION(fmod, 2)
LACUNA_REAL_FUNCTION(hypot, 2)
LACUNA_REAL_FUNCTION(copysign, 2)
LACUNA_REAL_FUNCTION(fma, 3)

#undef LACUNA_REAL_FUNCTION

template <detail::Traced A>
auto abs(const A& x) {
  return detail::apply<detail::Promoted<A>>(detail::Op::abs, x);
}

/// `min` and `max` give NaN if either operand is NaN, so a reduction cannot lose one. -0 is less than +0.
template <class A, class B>
  requires detail::TracedOperands<A, B>
auto min(const A& a, const B& b) {
  return detail::apply<detail::Common<A, B>>(detail::Op::min, a, b);
}

template <class A, class B>
  requires detail::TracedOperands<A, B>
auto max(const A& a, const B& b) {
  return detail::apply<detail::Common<A, B>>(detail::Op::max, a, b);
}

// For two operands of one type, these are a better match than std::min and std::max, which generic code also sees.
template <class T>
Var<T> min(const Var<T>& a, const Var<T>& b) {
  return detail::apply<T>(detail::Op::min, a, b);
}

template <class T>
Var<T> max(const Var<T>& a, const Var<T>& b) {
  return detail::apply<T>(detail::Op::max, a, b);
}

// Likewise for two elements in memory, whose type derives from Var.
template <class A>
  requires detail::Traced<A>
auto min(const A& a, const A& b) {
  return detail::apply<detail::ValueType<A>>(detail::Op::min, a, b);
}

template <class A>
  requires detail::Traced<A>
auto max(const A& a, const A& b) {
  return detail::apply<detail::ValueType<A>>(detail::Op::max, a, b);
}

template <detail::Traced A>
auto clamp(const A& x, const detail::Operand auto& low, const detail::Operand auto& high) {
  return lacuna::min(lacuna::max(x, low), high);
}

/// A better match than std::clamp.
template <class A>
  requires detail::Traced<A>
auto clamp(const A& x, const A& low, const A& high) {
  return lacuna::min(lacuna::max(x, low), high);
}

template <detail::Traced A>
Bool isnan(const A& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <detail::Traced A>
Bool isinf(const A& x) {
  return abs(x) == std::numeric_limits<detail::FloatType<A>>::infinity();
}

template <detail::Traced A>
Bool isfinite(const A& x) {
  return abs(x) < std::numeric_limits<detail::FloatType<A>>::infinity();
}

/// The cell that holds position `x`. NaN, or a position beyond the range of `int`, is a KernelError.
template <detail::Traced A>
Int floor_to_int(const A& x) {
  return cast<int>(floor(x));
}

}  // namespace lacuna
