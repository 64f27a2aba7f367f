// How the value that a kernel's lambda returns gets to the host.
#pragma once

#include <lacuna/runtime/launch/launch.hpp>
#include <lacuna/runtime/trace/reference.hpp>

namespace lacuna::detail {

/// The host's type for a value of type R in a kernel.
template <class R>
struct HostType {
  static_assert(std::is_void_v<R>,
                "a kernel returns nothing, a Var, or a vector or matrix of them; call eval() on an Eigen expression, "
                "which would outlive its operands");
  using Type = void;
};

template <Traced R>
struct HostType<R> {
  using Type = typename R::Value;
};

template <class R>
  requires Traced<typename R::Scalar> && std::derived_from<R, typename R::PlainObject>
struct HostType<R> {
  using Type = Eigen::Matrix<typename R::Scalar::Value, R::RowsAtCompileTime, R::ColsAtCompileTime>;
};

template <class R>
using HostTypeOf = typename HostType<std::remove_cvref_t<R>>::Type;

/// Calls `body`, which is being traced, and records a store of what it returns.
template <class Body>
std::type_identity<HostTypeOf<std::invoke_result_t<Body>>> record_with_result(Launch& launch, const Body& body) {
  using T = HostTypeOf<std::invoke_result_t<Body>>;
  if constexpr (std::is_void_v<T>) {
    body();
  } else {
    launch.record_result(ElementTraits<T>::type, TracedElement<T>::components(body()));
  }
  return {};
}

template <class T>
T run_for_result(Launch& launch, std::type_identity<T> /*type*/) {
  launch.run();
  if constexpr (!std::is_void_v<T>) {
    T result;
    launch.read_result(ElementTraits<T>::data(result));
    return result;
  }
}

}  // namespace lacuna::detail
