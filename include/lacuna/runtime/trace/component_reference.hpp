// What `v[p].x()` is inside a kernel.
#pragma once

#include <lacuna/runtime/trace/operators.hpp>

namespace lacuna {

namespace detail {

/// The operand for an atomic that does `number = number OP operand` to a T. The operand keeps the type in which C++
/// would compute, where that makes a difference.
template <class T, Op Combiner, Operand A>
Variable term_of(const A& operand) {
  if constexpr (Combiner == Op::shift_left || Combiner == Op::shift_right) {
    return variable_as<Promoted<T>>(shift_count<Promoted<T>>(operand));
  } else if constexpr (Combiner == Op::multiply || Combiner == Op::divide || Combiner == Op::remainder) {
    return variable_as<Promoted<T, A>>(operand);
  } else {
    return variable_as<std::conditional_t<std::same_as<T, bool>, BitType<T, A>, T>>(operand);
  }
}

template <class A, class T>
concept IntegerOperandOf = Operand<A> && std::integral<ValueType<A>> && std::integral<T>;

/// One coefficient of a vector or matrix in memory. Assigning to an expression such as `v[p].x()` writes to memory, but
/// a variable that is initialized from the expression is an ordinary Var. The object is returned const, so that a write
/// through a reference to it, which would be lost, does not compile.
template <Number T>
class ComponentReference : public Var<T> {
 public:
  ComponentReference(const Var<T>& loaded, Variable place, int component)
      : Var<T>(loaded), place_(place), component_(component) {}
  ComponentReference(const ComponentReference&) = default;

  // NOLINTBEGIN(bugprone-unhandled-self-assignment): they assign or store what was loaded
  using Var<T>::operator=;
  ComponentReference& operator=(const ComponentReference& value) & {
    Var<T>::operator=(value);
    return *this;
  }
  void operator=(const ComponentReference& value) const&& { update(Op::select, variable_as<T>(value)); }
  void operator=(const ConvertsTo<T> auto& value) const&& { update(Op::select, variable_as<T>(value)); }
  // NOLINTEND(bugprone-unhandled-self-assignment)

  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and names
#define LACUNA_ASSIGNMENT(symbol, Constraint, combiner, term) \
  using Var<T>::operator symbol;                              \
  void operator symbol(const Constraint<T> auto& operand) const&& { update(Op::combiner, term); }
  // NOLINTEND(bugprone-macro-parentheses)

  // clang-format off
  LACUNA_ASSIGNMENT(+=, ConvertsTo, add, variable_as<T>(operand))
  LACUNA_ASSIGNMENT(-=, ConvertsTo, add, variable_as<T>(-cast<T>(operand)))
  LACUNA_ASSIGNMENT(*=, ConvertsTo, multiply, (term_of<T, Op::multiply>(operand)))
  LACUNA_ASSIGNMENT(/=, ConvertsTo, divide, (term_of<T, Op::divide>(operand)))
  LACUNA_ASSIGNMENT(%=, IntegerOperandOf, remainder, (term_of<T, Op::remainder>(operand)))
  LACUNA_ASSIGNMENT(&=, IntegerOperandOf, bit_and, (term_of<T, Op::bit_and>(operand)))
  LACUNA_ASSIGNMENT(|=, IntegerOperandOf, bit_or, (term_of<T, Op::bit_or>(operand)))
  LACUNA_ASSIGNMENT(^=, IntegerOperandOf, bit_xor, (term_of<T, Op::bit_xor>(operand)))
  LACUNA_ASSIGNMENT(<<=, IntegerOperandOf, shift_left, (term_of<T, Op::shift_left>(operand)))
  LACUNA_ASSIGNMENT(>>=, IntegerOperandOf, shift_right, (term_of<T, Op::shift_right>(operand)))
  // clang-format on
#undef LACUNA_ASSIGNMENT

  void update(Op combiner, Variable term) const { record_component_atomic(place_, component_, combiner, term); }

 private:
  Variable place_;
  int component_;
};

}  // namespace detail

template <class T, detail::ConvertsTo<T> A>
void atomic_min(const detail::ComponentReference<T>&& place, const A& value) {
  place.update(detail::Op::min, detail::variable_as<T>(value));
}

template <class T, detail::ConvertsTo<T> A>
void atomic_max(const detail::ComponentReference<T>&& place, const A& value) {
  place.update(detail::Op::max, detail::variable_as<T>(value));
}

}  // namespace lacuna
