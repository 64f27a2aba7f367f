// Maths functions for kernels that are composed of other functions. Each is within a few units in the last place,
// except close to an argument at which its slope is infinite.
#pragma once

#include <numbers>
#include <utility>

#include <lacuna/runtime/trace/control.hpp>

namespace lacuna {

namespace detail {

template <Traced A>
using RealVar = Var<FloatType<A>>;

/// asinh or acosh. Far from zero, where a maths library may overflow, both are log(2 |x|).
template <class T>
Var<T> inverse_hyperbolic(Op op, const Var<T>& x, const Bool& is_far) {
  const auto far = [&] { return copysign(log(abs(x)) + std::numbers::ln2_v<T>, x); };
  return select(is_far, far, [&] { return apply<T>(op, x); });
}

constexpr float far_from_zero = 0x1p60F;

}  // namespace detail

template <detail::Traced A>
auto asinh(const A& x) {
  const detail::RealVar<A>& real = x;
  return detail::inverse_hyperbolic(detail::Op::asinh, real, abs(real) > detail::far_from_zero);
}

template <detail::Traced A>
auto acosh(const A& x) {
  const detail::RealVar<A>& real = x;
  return detail::inverse_hyperbolic(detail::Op::acosh, real, real > detail::far_from_zero);
}

template <detail::Traced A>
auto fabs(const A& x) {
  return abs(detail::RealVar<A>(x));
}

/// Unlike `min` and `max`, these pass over an operand that is NaN.
template <class A, class B>
  requires detail::TracedOperands<A, B>
auto fmin(const A& a, const B& b) {
  const Var<detail::FloatType<A, B>>& x = a;
  const Var<detail::FloatType<A, B>>& y = b;
  return select(isnan(x), y, select(isnan(y), x, min(x, y)));
}

template <class A, class B>
  requires detail::TracedOperands<A, B>
auto fmax(const A& a, const B& b) {
  const Var<detail::FloatType<A, B>>& x = a;
  const Var<detail::FloatType<A, B>>& y = b;
  return select(isnan(x), y, select(isnan(y), x, max(x, y)));
}

/// 1 / x, correctly rounded.
template <detail::Traced A>
auto rcp(const A& x) {
  return 1 / detail::RealVar<A>(x);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define LACUNA_COMPOSED_FUNCTION(name, outer, inner) \
  template <detail::Traced A>                        \
  auto name(const A& x) {                            \
    return outer(inner(x));                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

LACUNA_COMPOSED_FUNCTION(rsqrt, rcp, sqrt)
LACUNA_COMPOSED_FUNCTION(csc, rcp, sin)
LACUNA_COMPOSED_FUNCTION(sec, rcp, cos)
LACUNA_COMPOSED_FUNCTION(cot, rcp, tan)
LACUNA_COMPOSED_FUNCTION(csch, rcp, sinh)
LACUNA_COMPOSED_FUNCTION(sech, rcp, cosh)
LACUNA_COMPOSED_FUNCTION(coth, rcp, tanh)
LACUNA_COMPOSED_FUNCTION(acsc, asin, rcp)
LACUNA_COMPOSED_FUNCTION(asec, acos, rcp)
LACUNA_COMPOSED_FUNCTION(acsch, asinh, rcp)
LACUNA_COMPOSED_FUNCTION(asech, acosh, rcp)
LACUNA_COMPOSED_FUNCTION(acoth, atanh, rcp)

#undef LACUNA_COMPOSED_FUNCTION

/// atan(1 / x), with the right derivative at 0 too.
template <detail::Traced A>
auto acot(const A& x) {
  const detail::RealVar<A>& real = x;
  const detail::RealVar<A> sign = copysign(detail::FloatType<A>{1}, real);
  return atan2(sign, sign * real);
}

/// The sine and the cosine.
template <detail::Traced A>
auto sincos(const A& x) {
  return std::pair(sin(x), cos(x));
}

}  // namespace lacuna
