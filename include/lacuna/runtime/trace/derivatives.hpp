// In kernels: how values are differentiated.
#pragma once

#include <tuple>
#include <vector>

#include <lacuna/runtime/trace/control.hpp>

namespace lacuna {

/// The same value, as a constant.
template <detail::Traced A>
  requires std::floating_point<detail::ValueType<A>>
[[nodiscard]] auto stop_gradient(const A& value) {
  return detail::apply<detail::ValueType<A>>(detail::Op::straight_through, value, 0);
}

template <class Derived>
[[nodiscard]] decltype(auto) stop_gradient(const Eigen::MatrixBase<Derived>& matrix) {
  return detail::lasting_map(matrix, [](const auto& x) { return stop_gradient(x); });
}

namespace detail {

/// Calls `visit` with each Var in `whole`, which is a Var, a matrix or a tuple of those.
template <class Whole, class Visit>
void for_each_var(Whole& whole, const Visit& visit) {
  using Plain = std::remove_const_t<Whole>;
  if constexpr (Traced<Plain>) {
    static_assert(std::floating_point<typename Plain::Value>,
                  "custom_gradient passes floats and doubles; capture the rest");
    visit(whole);
  } else if constexpr (requires { whole.data(); }) {
    for (auto& each : std::span(whole.data(), whole.size())) for_each_var(each, visit);
  } else {
    std::apply([&](auto&... part) { (for_each_var(part, visit), ...); }, whole);
  }
}

template <class Whole>
std::vector<Variable> variables_of(const Whole& whole) {
  std::vector<Variable> variables;
  for_each_var(whole, [&](const auto& var) { variables.push_back(Internals::of(var)); });
  return variables;
}

/// Builds a Whole from the variables from `next` on, and advances `next` past them.
template <class Whole>
Whole whole_of(Variable& next) {
  Whole whole;
  for_each_var(whole, [&](auto& var) { Internals::of(var) = std::exchange(next, next + 1); });
  return whole;
}

/// Records an Op::with_rule. `function(x)` gives y, and `gradient(x, y, adjoint of y)` gives the adjoint of x.
/// `perturb(y)` moves y, in place, to the point at which to differentiate.
template <class Y, class X, class Function, class Gradient, class Perturb>
Y with_rule(const X& inputs, Function&& function, Gradient&& gradient, Perturb&& perturb, std::source_location where) {
  const std::vector<Variable> given = variables_of(inputs);
  Variable next = begin_with_rule(given, where);
  const std::vector<Variable> results = variables_of(Y(function(whole_of<X>(next))));
  const auto count = static_cast<int>(results.size());

  next = record_yield(results, static_cast<int>(given.size()) + 2 * count);
  const std::tuple<X, Y, Y> arguments{whole_of<X>(next), whole_of<Y>(next), whole_of<Y>(next)};
  next = record_yield(variables_of(X(std::apply(gradient, arguments))), count);
  Y point = whole_of<Y>(next);
  perturb(point);
  next = record_yield(variables_of(point), count);
  record_end();
  return whole_of<Y>(next);
}

template <class A>
using Evaluated = decltype(evaluated(std::declval<const A&>()));

}  // namespace detail

/// `function(arguments...)`, with a derivative of your own. Arguments and result are floats or doubles, or vectors or
/// matrices of them.
///
/// `gradient(arguments..., result, adjoint of the result)` returns the adjoint of the argument, or a `std::tuple` with
/// one adjoint for each argument. It must be linear in the result's adjoint, because forward mode uses its transpose.
/// Second derivatives differentiate `gradient`. It is a UsageError if either lambda changes anything outside itself, or
/// if `function` uses a differentiable value other than its arguments.
template <class Function, class Gradient, class... Arguments>
  requires(sizeof...(Arguments) > 0) && std::invocable<Function&, detail::Evaluated<Arguments>...>
[[nodiscard]] decltype(auto) custom_gradient(Function&& function, Gradient&& gradient, const Arguments&... arguments) {
  using X = std::tuple<detail::Evaluated<Arguments>...>;
  using Y = detail::Evaluated<std::invoke_result_t<Function&, detail::Evaluated<Arguments>...>>;
  const auto rule = [&](const X& x, const Y& y, const Y& adjoint) {
    return std::apply([&](const auto&... each) { return X(gradient(each..., y, adjoint)); }, x);
  };
  const std::source_location where = std::source_location::current();
  return detail::lasting([&] {
    return detail::with_rule<Y>(
        X(detail::evaluated(arguments)...), [&](const X& x) { return Y(std::apply(function, x)); }, rule, [](Y&) {},
        where);
  });
}

}  // namespace lacuna
