// The bits of numbers in kernels. The names and meanings are those of <bit>, but a signed type serves too. Each works
// on the operand's own width, with no promotion.
#pragma once

#include <lacuna/runtime/trace/operators.hpp>

namespace lacuna {

namespace detail {

template <class A>
concept TracedWord = Traced<A> && std::integral<ValueType<A>> && !std::same_as<ValueType<A>, bool>;

template <class T>
constexpr int width_of = 8 * sizeof(T);

inline Var<std::uint64_t> unsigned_high_half(const Var<std::uint64_t>& a, const Var<std::uint64_t>& b) {
  constexpr std::uint64_t low = 0xFFFFFFFF;
  const auto lower_cross = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
  const auto upper_cross = (a & low) * (b >> 32) + (lower_cross & low);
  return (a >> 32) * (b >> 32) + (lower_cross >> 32) + (upper_cross >> 32);
}

}  // namespace detail

/// The T with the same bits. No derivative passes through an integer.
template <detail::Number T, detail::Traced A>
Var<T> bit_cast(const A& x) {
  using From = detail::ValueType<A>;
  static_assert(sizeof(T) == sizeof(From) && !std::same_as<T, bool> && !std::same_as<From, bool>,
                "bit_cast needs two types of the same size, other than bool; lacuna::cast converts a value");
  if constexpr (std::floating_point<T> == std::floating_point<From>) {
    return cast<T>(x);
  } else {
    return detail::apply<From, T>(detail::Op::bit_cast, x);
  }
}

template <detail::TracedWord A>
Int popcount(const A& x) {
  return detail::apply<detail::ValueType<A>>(detail::Op::popcount, x);
}

/// The number of leading zeros.
template <detail::TracedWord A>
Int countl_zero(const A& x) {
  return detail::apply<detail::ValueType<A>>(detail::Op::leading_zeros, x);
}

/// The number of trailing zeros.
template <detail::TracedWord A>
Int countr_zero(const A& x) {
  return detail::apply<detail::ValueType<A>>(detail::Op::trailing_zeros, x);
}

/// The count may be negative, or more than the width.
template <detail::TracedWord A, detail::Operand Count>
  requires std::integral<detail::ValueType<Count>>
auto rotl(const A& x, const Count& count) {
  using T = detail::ValueType<A>;
  const Var<std::make_unsigned_t<T>>& bits = x;
  const Int& left = count;
  constexpr int mask = detail::width_of<T> - 1;
  return cast<T>(bits << (left & mask) | bits >> (-left & mask));
}

template <detail::TracedWord A, detail::Operand Count>
  requires std::integral<detail::ValueType<Count>>
auto rotr(const A& x, const Count& count) {
  return rotl(x, -Int(count));
}

/// The high half of the full product, which `a * b` drops.
template <class A, class B>
  requires detail::TracedIntegers<A, B>
auto mul_hi(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  const Var<Wide> x = cast<T>(a);
  const Var<Wide> y = cast<T>(b);
  if constexpr (sizeof(T) < sizeof(Wide)) {
    return cast<T>((x * y) >> detail::width_of<T>);
  } else {
    // Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high half.
    return cast<T>(detail::unsigned_high_half(x, y) - select(x < 0, y, 0) - select(y < 0, x, 0));
  }
}

}  // namespace lacuna
