// Making, reducing and rearranging whole arrays. Every operation that gives floats is differentiable. Every operation
// gives the same bits with any number of threads, except `scatter_add` of floats.
//
// `full`, `arange` and `linspace` are lazy, like arithmetic. The others run at once, with their lazy operands fused in.
#pragma once

#include <lacuna/numerics/array_math.hpp>
#include <lacuna/runtime/trace/debug.hpp>

namespace lacuna {

namespace detail {

LACUNA_EXPORT Context& context_of(const ArrayHandle& array);
/// Throws UsageError for a step of 0, and for a count that is NaN or does not fit an `int`.
LACUNA_EXPORT int count_steps(long double distance, long double step);

LACUNA_EXPORT ArrayHandle reduce(const char* name, Op combiner, const ArrayHandle& array);
LACUNA_EXPORT ArrayHandle multiply_all(const ArrayHandle& array);
LACUNA_EXPORT ArrayHandle prefix_sum(const ArrayHandle& array);
LACUNA_EXPORT ArrayHandle reverse(const ArrayHandle& array);
/// A mask may be null.
LACUNA_EXPORT ArrayHandle gather(const ArrayHandle& source, const ArrayHandle& indices, const ArrayHandle* mask);
LACUNA_EXPORT void scatter(const ArrayHandle& target, const ArrayHandle& values, const ArrayHandle& indices,
                           const ArrayHandle* mask, bool adds);

template <class T>
concept Arithmetic = Element<T> && !UserStruct<T> && !std::same_as<NumberType<T>, bool>;

template <class T>
concept IndexNumber = Number<T> && std::integral<T> && !std::same_as<T, bool>;

/// `value(index)`, which gives a Var or a matrix of them, for each index of one axis.
template <class T>
Array<T> tabulate_array(Context& context, int count, const ArrayOptions& options, auto value) {
  const auto formula = [value](Variables index, std::span<const Components>) {
    return components_of(value(var_of<int>(index[0])));
  };
  return Internals::make<Array<T>>(generate(context, layout_of<T>(), std::array{count}, options, formula));
}

template <class T, int Axes>
Scalar<T> reduced(const char* name, Op combiner, const Array<T, Axes>& array) {
  return Internals::make<Scalar<T>>(reduce(name, combiner, Internals::of(array)));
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
template <class T, int Axes>
auto without_wrapping(const Array<T, Axes>& array, bool is_sum, const auto& combine, std::source_location where) {
  using S = AtLeastInt<NumberType<T>>;
  if constexpr (sizeof(S) == sizeof(int)) {
    if (is_sum) {
      const auto narrow = [&](const auto& exact) { return unless_wrapped<S>(lacuna::cast<S>(exact), exact, where); };
      return map(narrow, combine(cast<std::int64_t>(array)));
    }
  }
  const auto confirm = [&](const auto& result, const auto& truth) { return unless_wrapped<S>(result, truth, where); };
  return map(confirm, combine(cast<S>(array)), combine(cast<double>(array)));
}

template <class T, int Axes>
auto combined(const Array<T, Axes>& array, bool is_sum, const auto& combine, std::source_location where) {
  if constexpr (std::integral<NumberType<T>>) {
    return without_wrapping(array, is_sum, combine, where);
  } else {
    return combine(array);
  }
}

}  // namespace detail

template <Element T, int Axes = 1>
[[nodiscard]] Array<T, Axes> zeros(Context& context, const std::type_identity_t<Extents<Axes>>& extents,
                                   const ArrayOptions& options = {}) {
  return Array<T, Axes>(context, extents, options);
}

template <Element T, int Axes = 1>
[[nodiscard]] Array<T, Axes> full(Context& context, const std::type_identity_t<Extents<Axes>>& extents, const T& value,
                                  const ArrayOptions& options = {}) {
  const auto formula = [value](detail::Variables, std::span<const detail::Components>) {
    const detail::Components* none = nullptr;
    typename detail::LocalOf<T>::type local = detail::traced(value, none);
    return detail::components_of(local);
  };
  return detail::Internals::make<Array<T, Axes>>(
      detail::generate(context, detail::layout_of<T>(), extents, options, formula));
}

/// begin, begin + step, and so on, up to but not including `end`. Throws UsageError for a step of 0.
template <detail::Number T>
[[nodiscard]] Array<T> arange(Context& context, T begin, std::type_identity_t<T> end, std::type_identity_t<T> step = 1,
                              const ArrayOptions& options = {}) {
  using Wide = std::conditional_t<std::floating_point<T>, double, T>;
  int count = detail::count_steps(static_cast<long double>(end) - begin, step);
  if constexpr (std::floating_point<T>) {
    // The last elements can be below the end in exact arithmetic, and still round to the end.
    const auto reaches_end = [&](int i) {
      const volatile double distance = i * Wide{step};  // rounded as in the kernel, whatever the host contracts
      const auto element = static_cast<T>(begin + distance);
      return step > 0 ? element >= end : element <= end;
    };
    while (count > 0 && reaches_end(count - 1)) --count;
  }
  return detail::tabulate_array<T>(context, count, options, [=](const Int& i) {
    return cast<T>(detail::number_argument<Wide>(begin) + cast<Wide>(i) * detail::number_argument<Wide>(step));
  });
}

/// 0, 1, and so on, up to but not including `end`.
template <detail::Number T>
[[nodiscard]] Array<T> arange(Context& context, T end) {
  return arange<T>(context, 0, end);
}

/// `count` evenly spaced numbers, from exactly `first` to exactly `last`. A single one is `first`.
template <std::floating_point T>
[[nodiscard]] Array<T> linspace(Context& context, T first, std::type_identity_t<T> last, int count,
                                const ArrayOptions& options = {}) {
  return detail::tabulate_array<T>(context, count, options, [=](const Int& i) {
    const Double share = i / detail::number_argument<double>(std::max(count - 1, 1));
    return cast<T>((1 - share) * detail::number_argument<double>(first) +
                   share * detail::number_argument<double>(last));
  });
}

// Reductions go over all elements, and treat vectors and matrices coefficient by coefficient. An empty array reduces to
// the identity: 0, 1, the type's highest or lowest value, true or false. Floats are added and multiplied in double.
// Integers narrower than an `int` give an `int`, and a result that does not fit its type is a KernelError.

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto sum(const Array<T, Axes>& array, std::source_location where = std::source_location::current()) {
  const auto add = [](const auto& terms) { return detail::reduced("sum", detail::Op::add, terms); };
  return detail::combined(array, /*is_sum=*/true, add, where);
}

template <detail::Arithmetic T, int Axes>
[[nodiscard]] auto product(const Array<T, Axes>& array, std::source_location where = std::source_location::current()) {
  const auto multiply = []<class F>(const Array<F, Axes>& factors) {
    return detail::Internals::make<Scalar<F>>(detail::multiply_all(detail::Internals::of(factors)));
  };
  return detail::combined(array, /*is_sum=*/false, multiply, where);
}

/// NaN wins. Elements that tie share the gradient equally.
template <detail::Arithmetic T, int Axes>
[[nodiscard]] Scalar<T> min(const Array<T, Axes>& array) {
  return detail::reduced("min", detail::Op::min, array);
}

template <detail::Arithmetic T, int Axes>
[[nodiscard]] Scalar<T> max(const Array<T, Axes>& array) {
  return detail::reduced("max", detail::Op::max, array);
}

/// One number: the sum over all coefficients.
template <detail::Arithmetic T, detail::Arithmetic U, int Axes>
[[nodiscard]] auto dot(const Array<T, Axes>& a, const Array<U, Axes>& b,
                       std::source_location where = std::source_location::current()) {
  const auto of = [](const auto& x, const auto& y) {
    if constexpr (detail::Number<T>) {
      return x * y;
    } else {
      return x.cwiseProduct(y).sum();
    }
  };
  const auto add_products = [&](const auto& x, const auto& y) {
    return detail::reduced("sum", detail::Op::add, detail::elementwise("dot", of, x, y));
  };
  using Product = std::common_type_t<detail::NumberType<T>, detail::NumberType<U>>;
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

template <int Axes>
[[nodiscard]] Scalar<bool> all(const Array<bool, Axes>& mask) {
  return detail::reduced("all", detail::Op::min, mask);
}

template <int Axes>
[[nodiscard]] Scalar<bool> any(const Array<bool, Axes>& mask) {
  return detail::reduced("any", detail::Op::max, mask);
}

template <int Axes>
[[nodiscard]] Scalar<std::int64_t> count(const Array<bool, Axes>& mask) {
  return detail::reduced("sum", detail::Op::add, cast<std::int64_t>(mask));
}

/// Element i of the result is the sum of elements 0 to i, inclusive.
template <detail::Arithmetic T>
[[nodiscard]] auto prefix_sum(const Array<T>& array, std::source_location where = std::source_location::current()) {
  const auto scan = []<class Terms>(const Terms& terms) {
    return detail::Internals::make<Terms>(detail::prefix_sum(detail::Internals::of(terms)));
  };
  return detail::combined(array, /*is_sum=*/true, scan, where);
}

template <class T>
[[nodiscard]] Array<T> reverse(const Array<T>& array) {
  return detail::Internals::make<Array<T>>(detail::reverse(detail::Internals::of(array)));
}

/// A new array of `source[indices[0]]`, `source[indices[1]]`, and so on. An index out of range is a KernelError.
template <class T, detail::IndexNumber I, int Axes>
[[nodiscard]] Array<T, Axes> gather(const Array<T>& source, const Array<I, Axes>& indices) {
  using detail::Internals;
  return Internals::make<Array<T, Axes>>(detail::gather(Internals::of(source), Internals::of(indices), nullptr));
}

/// Where the mask is false the result is zero, and the index may be anything.
template <class T, detail::IndexNumber I, int Axes>
[[nodiscard]] Array<T, Axes> gather(const Array<T>& source, const Array<I, Axes>& indices,
                                    const Array<bool, Axes>& mask) {
  using detail::Internals;
  return Internals::make<Array<T, Axes>>(
      detail::gather(Internals::of(source), Internals::of(indices), &Internals::of(mask)));
}

namespace detail {

/// An array or a value of the host, as an array of the target's elements.
template <class T, class Values>
ArrayHandle values_for(const Array<T>& target, const Values& values) {
  if constexpr (!ArrayLike<Values>) {
    static_assert(!Number<T> || ConvertsTo<Values, NumberType<T>>, "a fraction would be lost; convert the value first");
    const Array<T> single = full<T>(context_of(Internals::of(target)), 1, T(values));
    return Internals::of(single);
  } else if constexpr (std::same_as<ElementOf<Values>, T>) {
    return Internals::of(values);
  } else {
    static_assert(ConvertsTo<NumberType<Values>, NumberType<T>>, "a fraction would be lost; use lacuna::cast");
    const auto converted = cast<NumberType<T>>(values);
    static_assert(std::same_as<ElementOf<std::remove_const_t<decltype(converted)>>, T>, "the elements differ in shape");
    return Internals::of(converted);
  }
}

}  // namespace detail

/// Sets `target[indices[i]]` to `values[i]`, or to one value for all, for each i that the mask allows. Where indices
/// repeat, the last value wins, and only that value gets a gradient. An index out of range is a KernelError.
template <class T, class Values, detail::IndexNumber I, int Axes>
void scatter(const Array<T>& target, const Values& values, const Array<I, Axes>& indices) {
  detail::scatter(detail::Internals::of(target), detail::values_for(target, values), detail::Internals::of(indices),
                  nullptr, /*adds=*/false);
}

template <class T, class Values, detail::IndexNumber I, int Axes>
void scatter(const Array<T>& target, const Values& values, const Array<I, Axes>& indices,
             const Array<bool, Axes>& mask) {
  detail::scatter(detail::Internals::of(target), detail::values_for(target, values), detail::Internals::of(indices),
                  &detail::Internals::of(mask), /*adds=*/false);
}

/// Like `scatter`, but adds to the target, so every repeated index counts.
template <detail::Arithmetic T, class Values, detail::IndexNumber I, int Axes>
void scatter_add(const Array<T>& target, const Values& values, const Array<I, Axes>& indices) {
  detail::scatter(detail::Internals::of(target), detail::values_for(target, values), detail::Internals::of(indices),
                  nullptr, /*adds=*/true);
}

template <detail::Arithmetic T, class Values, detail::IndexNumber I, int Axes>
void scatter_add(const Array<T>& target, const Values& values, const Array<I, Axes>& indices,
                 const Array<bool, Axes>& mask) {
  detail::scatter(detail::Internals::of(target), detail::values_for(target, values), detail::Internals::of(indices),
                  &detail::Internals::of(mask), /*adds=*/true);
}

}  // namespace lacuna
