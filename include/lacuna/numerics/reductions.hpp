// Reductions of an array, or of a field over its active cells. They run at once, with their lazy operands fused in, are
// differentiable, and give the same bits with any number of threads.
//
// They treat vectors and matrices coefficient by coefficient. No elements reduce to the identity: 0, 1, the type's
// highest or lowest value, true or false. Floats are added and multiplied in double. Integers narrower than an `int`
// give an `int`, and a result that does not fit its type is a KernelError.
#pragma once

#include <lacuna/numerics/array_math.hpp>
#include <lacuna/runtime/trace/debug.hpp>

namespace lacuna {

namespace detail {

LACUNA_EXPORT ArrayHandle reduce(const char* name, Op combiner, const ArrayHandle& array);
LACUNA_EXPORT ArrayHandle reduce_along(const char* name, Op combiner, const ArrayHandle& array, int axis);
LACUNA_EXPORT ArrayHandle reduce_cells(const char* name, Op combiner, const CellOperand& values, ElementType element);
LACUNA_EXPORT ArrayHandle prefix_sum(const ArrayHandle& array);

template <class T>
concept Arithmetic = Element<T> && !UserStruct<T> && !std::same_as<NumberType<T>, bool>;

template <class A>
concept ManyNumbers = ArrayLike<A> && !is_scalar<A> && Arithmetic<ElementOf<A>>;

template <class A>
concept ManyBools = ArrayLike<A> && !is_scalar<A> && std::same_as<ElementOf<A>, bool>;

template <class A>
Scalar<ElementOf<A>> reduced(const char* name, Op combiner, const A& values) {
  using T = ElementOf<A>;
  if constexpr (FieldLike<A>) {
    return Internals::make<Scalar<T>>(reduce_cells(name, combiner, Internals::of(values), ElementTraits<T>::type));
  } else {
    return Internals::make<Scalar<T>>(reduce(name, combiner, Internals::of(values)));
  }
}

template <class T, int Axes>
ArrayOf<T, Axes - 1> reduced(const char* name, Op combiner, const Array<T, Axes>& array, Axis axis) {
  return Internals::make<ArrayOf<T, Axes - 1>>(reduce_along(name, combiner, Internals::of(array), axis.number));
}

/// The integer type in which numbers of type T are added and multiplied.
template <class T>
using AtLeastInt = std::conditional_t<(sizeof(T) < sizeof(int)), int, T>;

/// Gives `result`, whose integers have the type S, or raises a KernelError if it is far enough from `truth` to have
/// wrapped around.
template <class S>
auto unless_wrapped(const auto& result, const auto& truth, std::source_location where) {
  const auto check = [&](const Double& error) {
    assert_(!(abs(error) >= 0.25 * static_cast<double>(std::numeric_limits<S>::max())),
            "the result fits its integer type; cast the array to a wider type or to double first", where);
    return error;
  };
  on_coefficients(check, evaluated(lacuna::cast<double>(result) - lacuna::cast<double>(truth)));
  return result;
}

/// Applies `combine` to an array of integers, and raises a KernelError if the result has wrapped around. A sum of
/// 32-bit terms is exact in 64 bits. Any other result is compared with the same computation in double, which is far
/// closer to the true value than a wrapped result is.
template <class A>
auto without_wrapping(const A& array, bool is_sum, const auto& combine, std::source_location where) {
  using S = AtLeastInt<NumberType<A>>;
  if constexpr (sizeof(S) == sizeof(int)) {
    if (is_sum) {
      const auto narrow = [&](const auto& exact) { return unless_wrapped<S>(lacuna::cast<S>(exact), exact, where); };
      return map(narrow, combine(cast<std::int64_t>(array)));
    }
  }
  const auto confirm = [&](const auto& result, const auto& truth) { return unless_wrapped<S>(result, truth, where); };
  return map(confirm, combine(cast<S>(array)), combine(cast<double>(array)));
}

template <class A>
auto combined(const A& array, bool is_sum, const auto& combine, std::source_location where) {
  if constexpr (std::integral<NumberType<A>>) {
    return without_wrapping(array, is_sum, combine, where);
  } else {
    return combine(array);
  }
}

}  // namespace detail

template <detail::ManyNumbers A>
[[nodiscard]] auto sum(const A& values, std::source_location where = std::source_location::current()) {
  const auto add = [](const auto& terms) { return detail::reduced("sum", detail::Op::add, terms); };
  return detail::combined(values, /*is_sum=*/true, add, where);
}

template <detail::ManyNumbers A>
[[nodiscard]] auto product(const A& values, std::source_location where = std::source_location::current()) {
  const auto multiply = [](const auto& factors) { return detail::reduced("product", detail::Op::multiply, factors); };
  return detail::combined(values, /*is_sum=*/false, multiply, where);
}

/// NaN wins. Elements that tie share the gradient equally.
template <detail::ManyNumbers A>
[[nodiscard]] auto min(const A& values) {
  return detail::reduced("min", detail::Op::min, values);
}

template <detail::ManyNumbers A>
[[nodiscard]] auto max(const A& values) {
  return detail::reduced("max", detail::Op::max, values);
}

/// One number: the sum over all coefficients.
template <detail::ManyNumbers A, detail::ManyNumbers B>
  requires(detail::ArrayTraits<A>::axes == detail::ArrayTraits<B>::axes)
[[nodiscard]] auto dot(const A& a, const B& b, std::source_location where = std::source_location::current()) {
  const auto of = [](const auto& x, const auto& y) {
    if constexpr (detail::Number<detail::ElementOf<A>>) {
      return x * y;
    } else {
      return x.cwiseProduct(y).sum();
    }
  };
  const auto add_products = [&](const auto& x, const auto& y) {
    return detail::reduced("sum", detail::Op::add, detail::elementwise("dot", of, x, y));
  };
  using Product = detail::ArrayNumber<A, B>;
  if constexpr (std::integral<Product>) {
    using S = detail::AtLeastInt<Product>;
    const auto confirm = [&](const Var<S>& result, const Double& truth) {
      return detail::unless_wrapped<S>(result, truth, where);
    };
    return map(confirm, add_products(cast<S>(a), cast<S>(b)), add_products(cast<double>(a), cast<double>(b)));
  } else {
    return add_products(a, b);
  }
}

template <detail::ManyBools A>
[[nodiscard]] Scalar<bool> all(const A& mask) {
  return detail::reduced("all", detail::Op::min, mask);
}

template <detail::ManyBools A>
[[nodiscard]] Scalar<bool> any(const A& mask) {
  return detail::reduced("any", detail::Op::max, mask);
}

template <detail::ManyBools A>
[[nodiscard]] Scalar<std::int64_t> count(const A& mask) {
  return detail::reduced("sum", detail::Op::add, cast<std::int64_t>(mask));
}

// The same along one axis. The result has the other axes, and is a Scalar if there are none. Each throws UsageError if
// the array has no such axis.

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto sum(const Array<T, Axes>& array, Axis axis,
                       std::source_location where = std::source_location::current()) {
  const auto add = [=](const auto& terms) { return detail::reduced("sum", detail::Op::add, terms, axis); };
  return detail::combined(array, /*is_sum=*/true, add, where);
}

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto product(const Array<T, Axes>& array, Axis axis,
                           std::source_location where = std::source_location::current()) {
  const auto multiply = [=](const auto& factors) {
    return detail::reduced("product", detail::Op::multiply, factors, axis);
  };
  return detail::combined(array, /*is_sum=*/false, multiply, where);
}

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto min(const Array<T, Axes>& array, Axis axis) {
  return detail::reduced("min", detail::Op::min, array, axis);
}

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto max(const Array<T, Axes>& array, Axis axis) {
  return detail::reduced("max", detail::Op::max, array, axis);
}

template <int Axes>
[[nodiscard]] auto all(const Array<bool, Axes>& mask, Axis axis) {
  return detail::reduced("all", detail::Op::min, mask, axis);
}

template <int Axes>
[[nodiscard]] auto any(const Array<bool, Axes>& mask, Axis axis) {
  return detail::reduced("any", detail::Op::max, mask, axis);
}

template <int Axes>
[[nodiscard]] auto count(const Array<bool, Axes>& mask, Axis axis) {
  return detail::reduced("sum", detail::Op::add, cast<std::int64_t>(mask), axis);
}

/// Element i of the result is the sum of elements 0 to i, inclusive.
template <detail::Arithmetic T>
[[nodiscard]] auto prefix_sum(const Array<T>& array, std::source_location where = std::source_location::current()) {
  const auto scan = []<class Terms>(const Terms& terms) {
    return detail::Internals::make<Terms>(detail::prefix_sum(detail::Internals::of(terms)));
  };
  return detail::combined(array, /*is_sum=*/true, scan, where);
}

/// The defaults are NumPy's.
struct Closeness {
  double relative = 1e-5;
  double absolute = 1e-8;
};

namespace detail {

/// Throws UsageError if a tolerance is negative or NaN.
LACUNA_EXPORT void require_valid(const Closeness& tolerances);
/// In a kernel, for components in double. A side with one component is compared with each of the other's.
LACUNA_EXPORT Bool are_close(const Components& a, const Components& b, const Closeness& tolerances);

}  // namespace detail

/// Whether `|a - b| <= absolute + relative * |b|` for every number, with operands as in arithmetic. An infinity is
/// close only to itself, and NaN to nothing. Throws UsageError for a tolerance that is negative or NaN.
template <class A, class B>
  requires detail::ArrayOperands<A, B>
[[nodiscard]] bool allclose(const A& a, const B& b, const Closeness& tolerances = {}) {
  detail::require_valid(tolerances);
  const auto compare = [tolerances]<class X, class Y>(const X& x, const Y& y) {
    if constexpr (detail::Traced<X> || detail::Traced<Y>) {
      return detail::are_close(detail::components_of(lacuna::cast<double>(x)),
                               detail::components_of(lacuna::cast<double>(y)), tolerances);
    } else {
      static_assert(detail::SameShape<X, Y>, "the elements differ in shape");
      using Same = Eigen::Matrix<Double, X::RowsAtCompileTime, X::ColsAtCompileTime>;
      return detail::are_close(detail::components_of(Same(lacuna::cast<double>(x))),
                               detail::components_of(Same(lacuna::cast<double>(y))), tolerances);
    }
  };
  return detail::reduced("allclose", detail::Op::min, detail::elementwise("allclose", compare, a, b)).read();
}

}  // namespace lacuna
