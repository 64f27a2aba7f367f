// What array expressions are made of: a formula for one element, with its types erased.
#pragma once

#include <functional>
#include <tuple>
#include <variant>
#include <vector>

#include <lacuna/core/array.hpp>
#include <lacuna/numerics/field_expression.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/runtime/trace/struct_reference.hpp>

namespace lacuna::detail {

/// The numbers of one element in a kernel, in the order of memory.
using Components = std::vector<Variable>;

/// Traces one element, given its index and the same element of each operand. It may be called much later, and often.
using Formula = std::function<Components(Variables index, std::span<const Components> operands)>;

struct ElementOperation {
  const char* name;
  bool is_lazy = true;
  bool is_constant = false;  ///< The result is not differentiable, even if the operands are.
  bool has_captures = false;
  std::string result_name{};
};

LACUNA_EXPORT ArrayHandle apply_formula(const ElementOperation& operation, ElementLayout result,
                                        std::span<const ArrayHandle> operands, Formula formula);
/// The first operand receives the result.
LACUNA_EXPORT void apply_formula_in_place(const char* name, std::span<const ArrayHandle> operands, Formula formula);
LACUNA_EXPORT ArrayHandle generate(Context& context, ElementLayout element, std::span<const int> extents,
                                   const ArrayOptions& options, Formula formula);

/// A Scalar, a Field or a FieldExpression.
using CellOperand = std::variant<ArrayHandle, FieldHandle, CellTerm>;

LACUNA_EXPORT CellTerm apply_formula_to_cells(const ElementOperation& operation, ElementLayout result,
                                              std::span<const CellOperand> operands, Formula formula);

template <class A>
struct ArrayTraits {
  static constexpr int axes = 0;
};

template <class T, int Axes>
struct ArrayTraits<Array<T, Axes>> {
  using Element = T;
  static constexpr int axes = Axes;
};

template <class T>
struct ArrayTraits<Scalar<T>> {
  using Element = T;
  static constexpr int axes = 0;
};

template <class T, int Axes>
struct ArrayTraits<Field<T, Axes>> : ArrayTraits<Array<T, Axes>> {
  static constexpr bool has_cells = true;
};

template <class T, int Axes>
struct ArrayTraits<FieldExpression<T, Axes>> : ArrayTraits<Field<T, Axes>> {};

/// An Array, a Scalar, a Field or a FieldExpression.
template <class A>
concept ArrayLike = requires { typename ArrayTraits<A>::Element; };

template <class A>
concept FieldLike = ArrayTraits<A>::has_cells;

template <ArrayLike A>
using ElementOf = typename ArrayTraits<A>::Element;

template <class... A>
concept ArrayOperands = (ArrayLike<A> || ...) && ((ArrayLike<A> || Element<A> || HostMatrix<A>) && ...);

template <class T, int Axes>
using ArrayOf = std::conditional_t<Axes == 0, Scalar<T>, Array<T, std::max(Axes, 1)>>;

/// The type of the numbers in an element or in an array's elements; `bool` for a struct.
template <class A>
struct NumberTypeOf : std::conditional<Number<A>, A, bool> {};
template <HostMatrix A>
struct NumberTypeOf<A> : std::type_identity<typename A::Scalar> {};
template <ArrayLike A>
struct NumberTypeOf<A> : NumberTypeOf<ElementOf<A>> {};
template <class A>
using NumberType = typename NumberTypeOf<A>::type;

template <class T>
struct LocalOf : std::type_identity<TracedMember<T>> {};
template <UserStruct T>
struct LocalOf<T> : std::type_identity<Struct<T>> {};

template <class A>
concept LocalStruct = UserStruct<typename A::LacunaHost>;

/// The element that holds a value of a kernel.
template <class R>
struct StoredOf : std::type_identity<HostTypeOf<R>> {};
template <LocalStruct R>
struct StoredOf<R> : std::type_identity<typename R::LacunaHost> {};

template <class Local, class Visit>
void for_each_component(Local& local, const Visit& visit) {
  using Plain = std::remove_const_t<Local>;
  if constexpr (Traced<Plain>) {
    visit(Internals::of(
        static_cast<std::conditional_t<std::is_const_v<Local>, const Var<ValueType<Plain>>, Var<ValueType<Plain>>>&>(
            local)));
  } else if constexpr (LocalStruct<Plain>) {
    std::apply([&](auto&... member) { (for_each_component(member, visit), ...); },
               ElementTraits<typename Plain::LacunaHost>::tie(local));
  } else {
    for (auto& each : std::span(local.data(), local.size())) for_each_component(each, visit);
  }
}

template <class Local>
Components components_of(const Local& local) {
  Components components;
  for_each_component(local, [&](Variable each) { components.push_back(each); });
  return components;
}

/// In a formula, an operand is either the next array's element or a value of the host that is never compiled in.
template <class T>
struct NextElement {};

template <class T>
auto traced(NextElement<T> /*operand*/, const Components*& next) {
  typename LocalOf<T>::type local{};
  auto component = (next++)->begin();
  for_each_component(local, [&](Variable& each) { each = *component++; });
  return local;
}

template <Element T>
auto traced(const T& value, [[maybe_unused]] const Components*& next) {
  if constexpr (Number<T>) {
    return number_argument<T>(value);
  } else if constexpr (UserStruct<T>) {
    return std::apply([&](const auto&... member) { return Struct<T>{traced(member, next)...}; },
                      ElementTraits<T>::tie(value));
  } else {
    return map_coefficients(value, [&](auto number) { return traced(number, next); });
  }
}

/// What a formula keeps of an operand. The host's numbers become `Real` if that is a floating-point type.
template <class Real, class A>
auto kept(const A& operand) {
  using Kept = std::conditional_t<std::floating_point<Real>, Real, NumberType<A>>;
  if constexpr (ArrayLike<A>) {
    return NextElement<ElementOf<A>>{};
  } else if constexpr (HostMatrix<A>) {
    return Eigen::Matrix<Kept, A::RowsAtCompileTime, A::ColsAtCompileTime>(operand.template cast<Kept>());
  } else if constexpr (Number<A>) {
    return static_cast<Kept>(operand);
  } else {
    return operand;
  }
}

/// The common type of the arrays' numbers.
template <class... A>
using ArrayNumber = std::common_type_t<std::conditional_t<ArrayLike<A>, NumberType<A>, bool>...>;

/// Binds the host operands into `function`, giving a function of the arrays' elements alone.
template <class Real, class Function, class... A>
auto bind_operands(Function function, const A&... operands) {
  return [function, all = std::make_tuple(kept<Real>(operands)...)](const Components* next) {
    const auto call = [&](const auto&... each) {
      const std::tuple<decltype(traced(each, next))...> locals{traced(each, next)...};
      return std::apply(function, locals);
    };
    return std::apply(call, all);
  };
}

template <class Handle, class... A>
std::vector<Handle> handles_among(const A&... operands) {
  std::vector<Handle> handles;
  const auto add = [&]<class One>(const One& operand) {
    if constexpr (ArrayLike<One>) handles.emplace_back(Internals::of(operand));
  };
  (add(operands), ...);
  return handles;
}

template <class... A>
std::vector<CellOperand> cell_operands(const A&... operands) {
  constexpr int axes = std::max({ArrayTraits<A>::axes...});
  static_assert(
      ((ArrayTraits<A>::axes == (FieldLike<A> ? axes : 0)) && ...),
      "a field goes only with fields of the same axes, Scalars and host values; for an Array, write a kernel");
  return handles_among<CellOperand>(operands...);
}

template <class Real, class Function, class... A>
auto elementwise_as(const ElementOperation& operation, Function function, const A&... operands) {
  const auto bound = bind_operands<Real>(std::move(function), operands...);
  using T = typename StoredOf<decltype(bound(nullptr))>::type;
  constexpr int axes = std::max({ArrayTraits<A>::axes...});
  Formula formula = [bound](Variables, std::span<const Components> elements) {
    return components_of(bound(elements.data()));
  };
  if constexpr ((FieldLike<A> || ...)) {
    return Internals::make<FieldExpression<T, axes>>(
        apply_formula_to_cells(operation, layout_of<T>(), cell_operands(operands...), std::move(formula)));
  } else {
    return Internals::make<ArrayOf<T, axes>>(
        apply_formula(operation, layout_of<T>(), handles_among<ArrayHandle>(operands...), std::move(formula)));
  }
}

/// The lazy array whose elements are `function` of the operands' elements. It may capture nothing by reference.
template <class Function, class... A>
auto elementwise(const char* name, Function function, const A&... operands) {
  return elementwise_as<ArrayNumber<A...>>({name}, std::move(function), operands...);
}

template <class Function, ArrayLike A, class B>
void elementwise_in_place(const char* name, Function function, const A& target, const B& operand) {
  const auto bound = bind_operands<ArrayNumber<A, B>>(std::move(function), target, operand);
  const auto formula = [&](Variables, std::span<const Components> elements) {
    const auto components = TracedElement<ElementOf<A>>::components(bound(elements.data()));
    return Components(components.begin(), components.end());
  };
  if constexpr (FieldLike<A> || FieldLike<B>) {
    static_assert(std::same_as<A, Field<ElementOf<A>, ArrayTraits<A>::axes>>, "only a Field can take values of fields");
    store_cells(name, Internals::of(target),
                apply_formula_to_cells({name}, layout_of<ElementOf<A>>(), cell_operands(target, operand), formula));
  } else {
    apply_formula_in_place(name, handles_among<ArrayHandle>(target, operand), formula);
  }
}

/// `function` of a number, or of each coefficient of a vector or matrix.
template <class Function, class Local>
auto on_coefficients(const Function& function, const Local& x) {
  if constexpr (Traced<Local>) {
    return function(x);
  } else {
    return map_coefficients(x, function);
  }
}

}  // namespace lacuna::detail
