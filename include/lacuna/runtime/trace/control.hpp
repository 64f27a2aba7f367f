// Branches and serial loops that run in the kernel. A native `if` or `for` runs while tracing instead.
#pragma once

#include <source_location>

#include <lacuna/runtime/trace/reference.hpp>

namespace lacuna {

namespace detail {

/// Calls a lambda that serves as a statement. It must return nothing, since the value would be lost.
template <class Body, class... Arguments>
void run_body(Body& body, Arguments&&... arguments) {
  static_assert(std::is_void_v<std::invoke_result_t<Body&, Arguments...>>, "the body must return nothing");
  body(std::forward<Arguments>(arguments)...);
}

template <Integer A>
Variable bound_variable(const A& bound) {
  static_assert(Number<A> || FitsInt<A>, "a loop counts with an Int; convert the bound with lacuna::cast<int>");
  return index_variable(bound);
}

/// Converts a view of other values, or of memory, into a plain value.
template <Operand A>
Var<ValueType<A>> evaluated(const A& value) {
  return value;
}

template <class Derived>
auto evaluated(const Eigen::MatrixBase<Derived>& matrix) {
  return map_coefficients(matrix, [](const auto& x) { return evaluated(x); });
}

}  // namespace detail

template <std::invocable Then>
void if_(const Bool& condition, Then&& then, std::source_location where = std::source_location::current()) {
  detail::begin_if(detail::variable_as<bool>(condition), where);
  detail::run_body(then);
  detail::record_end();
}

template <std::invocable Then, std::invocable Otherwise>
void if_(const Bool& condition, Then&& then, Otherwise&& otherwise,
         std::source_location where = std::source_location::current()) {
  detail::begin_if(detail::variable_as<bool>(condition), where);
  detail::run_body(then);
  detail::record_else();
  detail::run_body(otherwise);
  detail::record_end();
}

/// Runs `body` for as long as `condition()` holds.
template <std::invocable Condition, std::invocable Body>
void while_(Condition&& condition, Body&& body, std::source_location where = std::source_location::current()) {
  detail::begin_while(where);
  const Bool holds = condition();
  detail::record_while_condition(detail::variable_as<bool>(holds));
  detail::run_body(body);
  detail::record_end();
}

/// Runs `body(i)` for i from `begin` up to but not including `end`, in order. The bounds are read once.
template <std::invocable<Int> Body>
void for_range(const detail::Integer auto& begin, const detail::Integer auto& end, Body&& body,
               std::source_location where = std::source_location::current()) {
  const detail::Variable first = detail::bound_variable(begin);
  detail::run_body(body, detail::var_of<int>(detail::begin_for(first, detail::bound_variable(end), where)));
  detail::record_end();
}

/// Leaves the innermost `for_range` or `while_`. Unlike the keyword, this function returns, and whatever is traced
/// after it is skipped when the kernel runs. Throws UsageError if the innermost loop is parallel, or if there is no
/// loop.
inline void break_() { detail::record_jump(detail::Jump::break_); }

/// Ends this iteration of the innermost loop, which may be a parallel one.
inline void continue_() { detail::record_jump(detail::Jump::continue_); }

/// Runs only one of the two lambdas, and gives its result.
template <detail::Operand Condition, std::invocable Then, std::invocable Otherwise>
decltype(auto) select(const Condition& condition, Then&& then, Otherwise&& otherwise,
                      std::source_location where = std::source_location::current()) {
  using Result = decltype(select(condition, detail::evaluated(then()), detail::evaluated(otherwise())));
  return detail::lasting([&] {
    std::remove_cvref_t<Result> result;
    const auto keep = [&](auto& branch) { return [&] { result = detail::evaluated(branch()); }; };
    if_(condition, keep(then), keep(otherwise), where);
    return result;
  });
}

/// `first && second()`, where `second` runs only if `first` holds.
template <std::invocable Second>
Bool and_(const Bool& first, Second&& second, std::source_location where = std::source_location::current()) {
  return select(first, [&] { return Bool(second()); }, [] { return false; }, where);
}

/// `first || second()`, where `second` runs only if `first` fails.
template <std::invocable Second>
Bool or_(const Bool& first, Second&& second, std::source_location where = std::source_location::current()) {
  return select(first, [] { return true; }, [&] { return Bool(second()); }, where);
}

}  // namespace lacuna
