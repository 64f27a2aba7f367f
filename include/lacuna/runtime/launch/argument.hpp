#pragma once

#include <memory>

#include <lacuna/core/element.hpp>
#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna {

namespace detail {

struct GraphParameter;
using ParameterHandle = std::shared_ptr<const GraphParameter>;

/// Components are numbered column by column.
LACUNA_EXPORT Variable record_argument(const ParameterHandle& parameter, int component);

}  // namespace detail

/// A number, or a fixed-size Eigen vector or matrix, that a graph is given on each run. It has no value on the host:
/// pass it to a kernel or to a nested graph. Using it outside the lambda of its own graph throws UsageError.
template <Element T>
class Argument {
 public:
  /// In a kernel that has captured the argument: its value, as a Var or a matrix of them.
  [[nodiscard]] decltype(auto) value() const {
    if constexpr (detail::Number<T>) {
      return detail::var_of<T>(detail::record_argument(*state_, 0));
    } else {
      return detail::lasting_matrix<T::RowsAtCompileTime, T::ColsAtCompileTime>([&](int row, int column) {
        return detail::var_of<typename T::Scalar>(
            detail::record_argument(*state_, row + column * T::RowsAtCompileTime));
      });
    }
  }

 private:
  friend detail::Internals;
  explicit Argument(detail::ParameterHandle parameter) : state_(std::move(parameter)) {}

  detail::Watched<detail::ParameterHandle> state_;
};

namespace detail {

template <class A>
inline constexpr bool is_graph_argument = false;
template <class T>
inline constexpr bool is_graph_argument<Argument<T>> = true;

/// What to pass for a kernel's parameter of type P, which is void if the lambda is generic.
template <class P, class T>
auto graph_argument_as(const Argument<T>& argument) {
  if constexpr (std::is_void_v<P>) {
    return argument.value();
  } else {
    static_assert(
        Traced<P> || requires { requires Traced<typename P::Scalar>; },
        "a graph's Argument has no value while tracing; give the kernel a Var parameter, such as Float");
    using Target = typename std::conditional_t<Traced<P>, Eigen::Matrix<P, 1, 1>, P>::Scalar::Value;
    static_assert(std::floating_point<Target> || scalar_type_of<Target>() == ElementTraits<T>::type.scalar,
                  "an integer parameter takes only an Argument of its own type");
    return cast<Target>(argument.value());
  }
}

}  // namespace detail
}  // namespace lacuna
