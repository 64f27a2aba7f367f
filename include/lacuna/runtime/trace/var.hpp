// Numbers in kernels.
#pragma once

#include <concepts>
#include <type_traits>

#include <lacuna/runtime/trace/recording.hpp>

namespace lacuna {

template <detail::Number T>
class Var;

using Bool = Var<bool>;
using Int = Var<int>;
using Float = Var<float>;
using Double = Var<double>;

namespace detail {

/// A Var, or a place in memory, which derives from one.
template <class A>
concept Traced = std::derived_from<A, Var<typename A::Value>>;

template <class A>
concept Operand = Traced<A> || Number<A>;

template <class... A>
concept TracedOperands = (Operand<A> && ...) && (Traced<A> || ...);

template <class A>
struct ValueTypeOf : std::type_identity<A> {};
template <Traced A>
struct ValueTypeOf<A> : std::type_identity<typename A::Value> {};
template <class A>
using ValueType = typename ValueTypeOf<A>::type;

/// The type in which C++ would do arithmetic on these operands.
template <class... A>
using Promoted = decltype((+ValueType<A>{} + ...));

/// Every conversion is implicit, as in C++, except the one that drops a fraction.
template <class A, class T>
concept ConvertsTo = Operand<A> && (std::floating_point<T> || !std::floating_point<ValueType<A>>);

/// The variable that holds `operand` as a T.
template <Number T, Operand A>
Variable variable_as(const A& operand) {
  constexpr ScalarType type = scalar_type_of<T>();
  if constexpr (Traced<A>) {
    const Variable variable = Internals::of(static_cast<const Var<ValueType<A>>&>(operand));
    if (!ConvertsTo<A, T> && type != ScalarType::boolean) return record_conversion(type, variable);
    return scalar_type_of<ValueType<A>>() == type ? variable : record_operation(Op::cast, type, {variable});
  } else if constexpr (ConvertsTo<A, T>) {
    return record_number(type, word_of(static_cast<T>(operand)), NumberKind::constant);
  } else {
    return variable_as<T>(Var<A>(operand));
  }
}

template <Number T>
Var<T> var_of(Variable variable) {
  return Internals::make<Var<T>>(variable);
}

/// Converts the operands to T and applies `op`, which gives a Result.
template <Number T, Number Result = T, Operand... A>
Var<Result> apply(Op op, const A&... operands) {
  return var_of<Result>(record_operation(op, scalar_type_of<Result>(), {variable_as<T>(operands)...}));
}

/// Advice, as a template argument, for the compiler to print with an error.
template <std::size_t Length>
struct Remedy {
  constexpr Remedy(const char (&advice)[Length]) {
    for (std::size_t index = 0; index < Length; ++index) text[index] = advice[index];
  }

  char text[Length]{};
};

}  // namespace detail

/// A local variable of a kernel, with the arithmetic and promotions of a C++ `T`. It exists only inside the kernel's
/// lambda, and only until the end of the branch or loop that made it; any other use throws UsageError.
///
/// Integers wrap around. Dividing an integer by zero, or casting a float to an integer type that cannot hold it, is a
/// KernelError.
template <detail::Number T>
class Var {
 public:
  using Value = T;

  /// Zero.
  Var() : state_(detail::record_zero(detail::scalar_type_of<T>())) {}
  Var(const Var& other) : state_(detail::record_copy(other.state_)) {}

  template <detail::Operand A>
  explicit(!detail::ConvertsTo<A, T>) Var(const A& value) : state_(detail::variable_as<T>(value)) {
    if constexpr (detail::Traced<A> && detail::scalar_type_of<detail::ValueType<A>>() == detail::scalar_type_of<T>()) {
      state_ = detail::record_copy(state_);
    }
  }

  Var& operator=(const Var& other) & {  // NOLINT(bugprone-unhandled-self-assignment): it assigns a variable to itself
    detail::record_assign(state_, other.state_);
    return *this;
  }

  template <detail::ConvertsTo<T> A>
  Var& operator=(const A& value) & {
    detail::record_assign(state_, detail::variable_as<T>(value));
    return *this;
  }

  /// The value is not known while tracing. GCC's error quotes the argument, and Clang's the line with the comment.
  template <detail::Remedy =
                "a native branch cannot test a Var: use lacuna::if_, while_ or select. For Eigen members that branch, "
                "use lacuna::normalized, inverse, solve, llt or svd">
  explicit operator bool() const = delete;  // use lacuna::if_, while_ or select; for .normalized(), lacuna::normalized

  Var& operator+=(const detail::ConvertsTo<T> auto& other) & { return *this = *this + other; }
  Var& operator-=(const detail::ConvertsTo<T> auto& other) & { return *this = *this - other; }
  Var& operator*=(const detail::ConvertsTo<T> auto& other) & { return *this = *this * other; }
  Var& operator/=(const detail::ConvertsTo<T> auto& other) & { return *this = *this / other; }
  Var& operator%=(const detail::Operand auto& other) & { return *this = *this % other; }
  Var& operator&=(const detail::Operand auto& other) & { return *this = *this & other; }
  Var& operator|=(const detail::Operand auto& other) & { return *this = *this | other; }
  Var& operator^=(const detail::Operand auto& other) & { return *this = *this ^ other; }
  Var& operator<<=(const detail::Operand auto& other) & { return *this = *this << other; }
  Var& operator>>=(const detail::Operand auto& other) & { return *this = *this >> other; }
  Var& operator++() & { return *this += 1; }
  Var& operator--() & { return *this -= 1; }

  Var operator++(int) & {
    const Var before = *this;
    ++*this;
    return before;
  }

  Var operator--(int) & {
    const Var before = *this;
    --*this;
    return before;
  }

 protected:
  explicit Var(detail::Variable variable) : state_(variable) {}

 private:
  friend detail::Internals;
  detail::Variable state_;
};

/// Converts as `static_cast` does.
template <detail::Number T>
Var<T> cast(const detail::Operand auto& value) {
  return Var<T>(value);
}

}  // namespace lacuna
