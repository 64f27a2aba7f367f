// The operators on Var. Either operand may be a plain number.
#pragma once

#include <lacuna/runtime/trace/var.hpp>

namespace lacuna {

namespace detail {

template <class... A>
concept TracedIntegers = TracedOperands<A...> && (std::integral<ValueType<A>> && ...);

/// Like Promoted, but operands that all have one type keep it.
template <class... A>
using Common = std::common_type_t<ValueType<A>...>;

/// Like Promoted, but two Bools give a Bool.
template <class A, class B>
using BitType = std::conditional_t<std::same_as<Common<A, B>, bool>, bool, Promoted<A, B>>;

/// Converts a shift count to T, the type of the shifted value. A count too large for T still shifts every bit out.
template <class T, Operand A>
Var<T> shift_count(const A& count) {
  if constexpr (sizeof(ValueType<A>) <= sizeof(T)) {
    return var_of<T>(variable_as<T>(count));
  } else {
    constexpr int every_bit = 64;
    return apply<std::uint64_t>(Op::min, count, every_bit);
  }
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and types
#define LACUNA_BINARY(symbol, Constraint, ...)   \
  template <class A, class B>                    \
    requires detail::Constraint<A, B>            \
  auto operator symbol(const A& a, const B& b) { \
    using namespace detail;                      \
    return __VA_ARGS__;                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
LACUNA_BINARY(+, TracedOperands, detail::apply<Promoted<A, B>>(Op::add, a, b))
LACUNA_BINARY(-, TracedOperands, detail::apply<Promoted<A, B>>(Op::subtract, a, b))
LACUNA_BINARY(*, TracedOperands, detail::apply<Promoted<A, B>>(Op::multiply, a, b))
LACUNA_BINARY(/, TracedOperands, detail::apply<Promoted<A, B>>(Op::divide, a, b))
LACUNA_BINARY(%, TracedIntegers, detail::apply<Promoted<A, B>>(Op::remainder, a, b))
LACUNA_BINARY(&, TracedIntegers, detail::apply<BitType<A, B>>(Op::bit_and, a, b))
LACUNA_BINARY(|, TracedIntegers, detail::apply<BitType<A, B>>(Op::bit_or, a, b))
LACUNA_BINARY(^, TracedIntegers, detail::apply<BitType<A, B>>(Op::bit_xor, a, b))

// A count that is negative, or not less than the width, shifts every bit out.
LACUNA_BINARY(<<, TracedIntegers, detail::apply<Promoted<A>>(Op::shift_left, a, shift_count<Promoted<A>>(b)))
LACUNA_BINARY(>>, TracedIntegers, detail::apply<Promoted<A>>(Op::shift_right, a, shift_count<Promoted<A>>(b)))

LACUNA_BINARY(==, TracedOperands, detail::apply<Common<A, B>, bool>(Op::equal, a, b))
LACUNA_BINARY(!=, TracedOperands, detail::apply<Common<A, B>, bool>(Op::not_equal, a, b))
LACUNA_BINARY(<, TracedOperands, detail::apply<Common<A, B>, bool>(Op::less, a, b))
LACUNA_BINARY(<=, TracedOperands, detail::apply<Common<A, B>, bool>(Op::less_equal, a, b))
LACUNA_BINARY(>, TracedOperands, detail::apply<Common<A, B>, bool>(Op::less, b, a))
LACUNA_BINARY(>=, TracedOperands, detail::apply<Common<A, B>, bool>(Op::less_equal, b, a))

// Both sides are evaluated. and_ and or_ take the second as a lambda, which runs only if it is needed.
LACUNA_BINARY(&&, TracedOperands, detail::apply<bool>(Op::bit_and, a, b))
LACUNA_BINARY(||, TracedOperands, detail::apply<bool>(Op::bit_or, a, b))
// clang-format on

#undef LACUNA_BINARY

template <detail::Traced A>
auto operator+(const A& a) {
  return Var<detail::Promoted<A>>(a);
}

template <detail::Traced A>
auto operator-(const A& a) {
  return detail::apply<detail::Promoted<A>>(detail::Op::negate, a);
}

template <detail::TracedIntegers A>
auto operator~(const A& a) {
  return detail::apply<detail::Promoted<A>>(detail::Op::bit_not, a);
}

template <detail::Traced A>
Bool operator!(const A& a) {
  return detail::apply<bool>(detail::Op::bit_not, a);
}

/// `condition ? if_true : if_false`, with both evaluated.
template <detail::Operand A, detail::Operand B>
auto select(const Bool& condition, const A& if_true, const B& if_false) {
  using namespace detail;
  using T = Common<A, B>;
  return var_of<T>(record_operation(Op::select, scalar_type_of<T>(),
                                    {variable_as<bool>(condition), variable_as<T>(if_true), variable_as<T>(if_false)}));
}

}  // namespace lacuna
