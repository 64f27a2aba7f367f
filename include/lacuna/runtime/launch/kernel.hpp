#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include <lacuna/core/context.hpp>
#include <lacuna/core/error.hpp>
#include <lacuna/runtime/launch/argument.hpp>
#include <lacuna/runtime/launch/launch.hpp>
#include <lacuna/runtime/launch/result.hpp>
#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna {

namespace detail {

template <Number T, Number A>
Var<T> number_argument(A value) {
  static_assert(ConvertsTo<A, T>, "a floating-point argument for an integer parameter; convert it first");
  if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    if (std::cmp_not_equal(+static_cast<T>(value), +value)) {
      throw UsageError("the kernel argument " + std::to_string(value) + " does not fit its parameter's type");
    }
  }
  return var_of<T>(record_number(scalar_type_of<T>(), word_of(static_cast<T>(value)), NumberKind::argument));
}

template <class A>
concept HostMatrix = std::derived_from<A, Eigen::EigenBase<A>> && Number<typename A::Scalar>;

/// What to pass for a parameter of type P, which is void if the lambda is generic.
template <class P, class Given>
decltype(auto) traced_argument(Given&& argument) {
  using A = std::remove_cvref_t<Given>;
  if constexpr (is_graph_argument<A>) {
    return graph_argument_as<P>(argument);
  } else if constexpr (Number<A> && (Traced<P> || std::is_void_v<P>)) {
    return number_argument<std::conditional_t<Traced<P>, ValueType<P>, A>>(argument);
  } else if constexpr (HostMatrix<A> && std::is_void_v<P>) {
    return map_coefficients(argument, [](auto x) { return number_argument<typename A::Scalar>(x); });
  } else if constexpr (requires { requires Traced<typename P::Scalar>; }) {
    return map_coefficients(argument, [](auto x) { return number_argument<ValueType<typename P::Scalar>>(x); });
  } else {
    return std::forward<Given>(argument);
  }
}

/// The type of parameter N of Body, or void if it cannot be known.
template <class Body, std::size_t N, class Function = void>
struct Parameter : std::type_identity<void> {};

template <class Body, std::size_t N>
  requires requires(Body body) { std::function(body); }
struct Parameter<Body, N, void> : Parameter<Body, N, decltype(std::function(std::declval<Body>()))> {};

template <class Body, std::size_t N, class Result, class... P>
struct Parameter<Body, N, std::function<Result(P...)>> : std::remove_cvref<std::tuple_element_t<N, std::tuple<P...>>> {
};

}  // namespace detail

/// A lambda that runs as compiled code. Make one with `kernel`.
template <class Body>
class Kernel {
 public:
  Kernel(Context& context, std::string name, Body body, KernelOptions options = {})
      : context_(detail::Internals::of(context)), name_(std::move(name)), options_(options), body_(std::move(body)) {}

  /// Does what calling the lambda now would do. Each call traces the lambda, so captures are never stale, and compiles
  /// only if the trace is new. Numbers and Eigen values given for `Var` parameters are never compiled in. If the lambda
  /// returns a `Var`, or a vector or matrix of them, this returns the value as a plain number or Eigen matrix.
  ///
  /// Throws UsageError, or whatever the lambda throws, before anything has run. Throws KernelError or MemoryError for a
  /// fault while running; on a GPU the next wait throws instead. Safe from several threads if the lambda is.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    detail::Launch launch(context_, name_, options_);
    return detail::run_for_result(
        launch, trace(launch, std::index_sequence_for<Arguments...>(), std::forward<Arguments>(arguments)...));
  }

  /// Runs the adjoint of a launch with these arguments on the current data, as Tape::backward would. It adds to the
  /// gradients of what the kernel reads, and zeroes the gradients of what the kernel stores. The data does not change.
  /// Throws what a launch and Tape::backward would.
  template <class... Arguments>
  void adjoint(Arguments&&... arguments) const {
    detail::Launch launch(context_, name_, options_);
    trace(launch, std::index_sequence_for<Arguments...>(), std::forward<Arguments>(arguments)...);
    launch.run_adjoint();
  }

  /// The code that a launch with these arguments would run, as text. Nothing runs.
  template <class... Arguments>
  [[nodiscard]] std::string listing(Listing form, Arguments&&... arguments) const {
    detail::Launch launch(context_, name_, options_);
    trace(launch, std::index_sequence_for<Arguments...>(), std::forward<Arguments>(arguments)...);
    return launch.listing(form);
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  template <std::size_t... N, class... Arguments>
  auto trace(detail::Launch& launch, std::index_sequence<N...> /*positions*/, Arguments&&... arguments) const {
    return detail::record_with_result(launch, [&] {
      return body_(
          detail::traced_argument<typename detail::Parameter<Body, N>::type>(std::forward<Arguments>(arguments))...);
    });
  }

  std::shared_ptr<detail::ContextState> context_;
  std::string name_;
  KernelOptions options_;
  mutable Body body_;
};

/// The name appears in error messages and in the profile.
template <class Body>
[[nodiscard]] Kernel<Body> kernel(Context& context, std::string name, Body body, KernelOptions options = {}) {
  return {context, std::move(name), std::move(body), options};
}

}  // namespace lacuna
