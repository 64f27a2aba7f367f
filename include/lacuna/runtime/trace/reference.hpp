// What `field[p]`, `array[i]` and `scalar.value()` are inside a kernel.
#pragma once

#include <array>

#include <lacuna/core/coordinates.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/core/struct.hpp>
#include <lacuna/runtime/trace/component_reference.hpp>
#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna {

namespace detail {

/// What a kernel sees of an element type T: its traced form, and which values can be stored in it.
template <class T>
struct TracedElement {
  using Type = Var<T>;

  template <ConvertsTo<T> A>
  static std::array<Variable, 1> components(const A& value) {
    return {variable_as<T>(value)};
  }
};

template <class S, int Rows, int Columns, int Options>
struct TracedElement<Eigen::Matrix<S, Rows, Columns, Options>> {
  using Type = Eigen::Matrix<Var<S>, Rows, Columns, (Options & Eigen::RowMajor) != 0 ? Eigen::RowMajor : 0>;

  template <SameShape<Type> Derived>
    requires ConvertsTo<typename Derived::Scalar, S>
  static std::array<Variable, std::size_t{Rows} * Columns> components(const Eigen::MatrixBase<Derived>& matrix) {
    const auto& values = matrix.eval();
    std::array<Variable, std::size_t{Rows} * Columns> result;
    for (int index = 0; index < Rows * Columns; ++index) {
      const int row = Type::IsRowMajor ? index / Columns : index % Rows;
      const int column = Type::IsRowMajor ? index % Columns : index / Rows;
      result[index] = variable_as<S>(values(row, column));
    }
    return result;
  }
};

template <class A, class T>
concept Storable = requires(const A& value) { TracedElement<T>::components(value); };

}  // namespace detail

/// An element in memory. It holds the Var or Eigen matrix that was in memory when it was indexed, and a write goes to
/// memory.
///
/// A write compiles only on the indexing expression itself, to the whole element or to one coefficient, as in
/// `v[p].x() = 1`. Any other write, such as `v[p].setZero()`, would be lost, and so does not compile. Compound
/// assignments are atomic for each coefficient, and so safe from any number of threads. The exception is `*=` by a
/// matrix, which is a plain read and write.
template <Element T>
class Reference : public detail::TracedElement<T>::Type {
  using Traits = detail::TracedElement<T>;
  using Loaded = typename Traits::Type;

 public:
  Reference(const Reference&) = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  void operator=(const Reference& value) const&& { detail::record_store(state_, Traits::components(value)); }

  template <detail::Storable<T> A>
  void operator=(const A& value) const&& {
    detail::record_store(state_, Traits::components(value));
  }

  template <detail::Storable<T> A>
  void operator+=(const A& term) const&& {
    static_assert(type.scalar != detail::ScalarType::boolean, "use atomic_max or atomic_min on a bool");
    detail::record_atomic(state_, detail::Op::add, Traits::components(term));
  }

  template <detail::Storable<T> A>
  void operator-=(const A& term) const&& {
    static_assert(type.scalar != detail::ScalarType::boolean, "use atomic_max or atomic_min on a bool");
    auto terms = Traits::components(term);
    for (detail::Variable& each : terms) each = detail::record_operation(detail::Op::negate, type.scalar, {each});
    detail::record_atomic(state_, detail::Op::add, terms);
  }

  template <class A>
  void operator*=(const A& factor) const&& {
    if constexpr (detail::Operand<A>) {
      update<detail::Op::multiply>(factor);
    } else {
      std::move(*this) = loaded() * factor;
    }
  }

  void operator/=(const detail::Operand auto& divisor) const&& { update<detail::Op::divide>(divisor); }
  void operator%=(const detail::IntegerOperandOf<T> auto& divisor) const&& { update<detail::Op::remainder>(divisor); }
  void operator&=(const detail::IntegerOperandOf<T> auto& bits) const&& { update<detail::Op::bit_and>(bits); }
  void operator|=(const detail::IntegerOperandOf<T> auto& bits) const&& { update<detail::Op::bit_or>(bits); }
  void operator^=(const detail::IntegerOperandOf<T> auto& bits) const&& { update<detail::Op::bit_xor>(bits); }
  void operator<<=(const detail::IntegerOperandOf<T> auto& count) const&& { update<detail::Op::shift_left>(count); }
  void operator>>=(const detail::IntegerOperandOf<T> auto& count) const&& { update<detail::Op::shift_right>(count); }
  void operator++() const&& { std::move(*this) += 1; }
  void operator--() const&& { std::move(*this) -= 1; }
  void operator++(int) const&& { std::move(*this) += 1; }
  void operator--(int) const&& { std::move(*this) -= 1; }

  // The coefficients of a vector or matrix. Through a named Reference they can only be read.
  [[nodiscard]] decltype(auto) x() const& { return loaded().x(); }
  [[nodiscard]] decltype(auto) y() const& { return loaded().y(); }
  [[nodiscard]] decltype(auto) z() const& { return loaded().z(); }
  [[nodiscard]] decltype(auto) w() const& { return loaded().w(); }
  decltype(auto) operator[](const auto& position) const& { return loaded()[position]; }
  decltype(auto) operator()(const auto& first, const auto&... rest) const& { return loaded()(first, rest...); }

  [[nodiscard]] decltype(auto) x() const&& { return writable(loaded().x()); }
  [[nodiscard]] decltype(auto) y() const&& { return writable(loaded().y()); }
  [[nodiscard]] decltype(auto) z() const&& { return writable(loaded().z()); }
  [[nodiscard]] decltype(auto) w() const&& { return writable(loaded().w()); }
  decltype(auto) operator[](const std::integral auto& position) const&& { return writable(loaded()[position]); }
  decltype(auto) operator()(const std::integral auto& first, const std::integral auto&... rest) const&& {
    return writable(loaded()(first, rest...));
  }

 private:
  friend detail::Internals;
  static constexpr detail::ElementType type = detail::ElementTraits<T>::type;

  explicit Reference(detail::Variable first)
    requires detail::Number<T>
      : Loaded(first), state_(first) {}

  explicit Reference(detail::Variable first) : state_(first) {
    using Component = typename Loaded::Scalar::Value;
    for (int index = 0; index < type.components; ++index)
      this->data()[index] = detail::var_of<Component>(first + index);
  }

  [[nodiscard]] const Loaded& loaded() const { return *this; }

  template <class S>
  [[nodiscard]] const detail::ComponentReference<S> writable(const Var<S>& coefficient) const {
    return {coefficient, state_, static_cast<int>(&coefficient - loaded().data())};
  }

  /// As in Eigen, the factor of a vector or matrix first takes the type of its coefficients.
  template <detail::Op Combiner, detail::Operand A>
  void update(const A& operand) const {
    std::array<detail::Variable, type.components> terms;
    if constexpr (detail::Number<T>) {
      static_assert(detail::ConvertsTo<A, T>, "a fraction would be lost; use lacuna::cast");
      terms.fill(detail::term_of<T, Combiner>(operand));
    } else {
      static_assert(detail::ConvertsTo<A, typename T::Scalar>, "a fraction would be lost; use lacuna::cast");
      terms.fill(detail::variable_as<typename T::Scalar>(operand));
    }
    detail::record_atomic(state_, Combiner, terms);
  }

  detail::Variable state_;
};

/// Lowers or raises an element, coefficient by coefficient. Safe from any number of threads; NaN wins.
template <class T, detail::Storable<T> A>
void atomic_min(const Reference<T>&& place, const A& value) {
  detail::record_atomic(detail::Internals::of(place), detail::Op::min, detail::TracedElement<T>::components(value));
}

template <class T, detail::Storable<T> A>
void atomic_max(const Reference<T>&& place, const A& value) {
  detail::record_atomic(detail::Internals::of(place), detail::Op::max, detail::TracedElement<T>::components(value));
}

template <class T, detail::Storable<T> A>
void atomic_min(const Scalar<T>& scalar, const A& value) {
  atomic_min(scalar.value(), value);
}

template <class T, detail::Storable<T> A>
void atomic_max(const Scalar<T>& scalar, const A& value) {
  atomic_max(scalar.value(), value);
}

namespace detail {

template <class A>
concept Integer = Operand<A> && std::integral<ValueType<A>>;

template <class A>
concept FitsInt = Integer<A> && std::same_as<Promoted<A>, int>;

/// Converts an index to an Int. An index that does not fit is a fault.
template <Integer A>
Variable index_variable(const A& index) {
  if constexpr (FitsInt<A>) {
    return variable_as<int>(index);
  } else if constexpr (Number<A>) {
    return variable_as<int>(to_int(index));
  } else {
    return record_conversion(ScalarType::i32, variable_as<ValueType<A>>(index));
  }
}

/// The first `Given` of `Axes` coordinates. The others are left for the caller to set.
template <int Given, int Axes = Given, Integer... I>
std::array<Variable, Axes> index_variables(const I&... index) {
  static_assert(sizeof...(I) == Given, "give one index for each axis");
  return {index_variable(index)...};
}

template <int Given, int Axes = Given, class Derived>
std::array<Variable, Axes> index_variables(const Eigen::MatrixBase<Derived>& index) {
  static_assert(Derived::SizeAtCompileTime == Given, "give one index for each axis");
  const auto& values = index.eval();
  std::array<Variable, Axes> variables;
  for (int axis = 0; axis < Given; ++axis) variables[axis] = index_variable(values[axis]);
  return variables;
}

template <class T>
struct Access {
  // The const is what stops Eigen's own mutating members from compiling on a Reference.
  template <class Handle>
  static decltype(auto) at_variables(const Handle& handle, Variables index) {
    return lasting([&]() -> const Reference<T> {
      if constexpr (UserStruct<T>) {
        return Internals::make<Reference<T>>(handle, index,
                                             std::make_index_sequence<ElementTraits<T>::members.size()>());
      } else {
        return Internals::make<Reference<T>>(record_load(handle, index));
      }
    });
  }

  template <int Axes, class Handle, class... I>
  static decltype(auto) at(const Handle& handle, const I&... index) {
    return at_variables(handle, index_variables<Axes>(index...));
  }

  static Int extent(const ArrayHandle& array, int axis) { return var_of<int>(record_extent(array, axis)); }
};

}  // namespace detail
}  // namespace lacuna
