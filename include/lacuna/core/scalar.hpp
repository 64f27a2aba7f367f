#pragma once

#include <lacuna/core/array_handle.hpp>
#include <lacuna/core/element.hpp>

namespace lacuna {

template <Element T>
class Scalar;

namespace detail {
template <class A>
constexpr bool is_scalar = false;
template <class T>
constexpr bool is_scalar<Scalar<T>> = true;
}  // namespace detail

/// One value that both the host and kernels can reach: a total, a maximum, a setting. A handle, like Array.
template <Element T>
class Scalar {
  using Traits = detail::ElementTraits<T>;

 public:
  /// A handle to nothing. Using it throws UsageError.
  Scalar() = default;

  /// A scalar that holds zero.
  explicit Scalar(Context& context, const ArrayOptions& options = {})
      : state_(detail::ArrayHandle(context, detail::layout_of<T>(), {}, options)) {}

  [[nodiscard]] T read() const {
    T result;
    state_->read({}, Traits::data(result));
    return result;
  }

  void write(const T& new_value) const { state_->write({}, Traits::data(new_value)); }
  void assign(const Scalar& source) const { state_->assign(*source.state_); }
  [[nodiscard]] Scalar clone() const { return Scalar(state_->clone()); }

  /// Like the functions of Array with the same names.
  void enable_gradients() const { state_->enable_gradients(); }
  [[nodiscard]] bool is_differentiable() const { return state_->is_differentiable(); }
  [[nodiscard]] Scalar grad() const { return Scalar(state_->gradient()); }
  [[nodiscard]] Scalar tangent() const { return Scalar(state_->tangent()); }

  /// In a kernel: the value, to read or to assign to.
  decltype(auto) value() const { return detail::Access<T>::template at<0>(*state_); }

  /// In a kernel: adds to the value. In a parallel loop this is a reduction, with the same bits on every run.
  template <class Term>
    requires(!detail::is_scalar<Term>)
  void operator+=(const Term& term) const {
    value() += term;
  }

  template <class Term>
    requires(!detail::is_scalar<Term>)
  void operator-=(const Term& term) const {
    value() -= term;
  }

 private:
  friend detail::Internals;
  explicit Scalar(detail::ArrayHandle handle) : state_(std::move(handle)) {}

  detail::Watched<detail::ArrayHandle> state_;
};

}  // namespace lacuna
