// Parallel loops. The loops of one kernel run one after another, and the iterations of each loop run in any order.
//
// A body takes an Index, or one Int for each axis. It may change a Var from outside the loop only as a reduction:
// by +=, -=, min, max, && or ||, without otherwise reading it.
#pragma once

#include <utility>

#include <lacuna/core/array.hpp>
#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna {

struct LoopOptions {
  /// A loop in which one iteration reads what another writes is a UsageError if its indices prove the race. If they
  /// prove neither a race nor its absence, the loop is checked as it runs. Set this to promise that the loop has no
  /// such race, which skips both checks.
  bool independent = false;
};

namespace detail {

template <class Body, int... Axis>
void run_loop_body(Body& body, Variable first, std::integer_sequence<int, Axis...> /*axes*/) {
  if constexpr (std::is_invocable_v<Body&, decltype(var_of<int>(first + Axis))...>) {
    run_body(body, var_of<int>(first + Axis)...);
  } else {
    run_body(body, Index<sizeof...(Axis)>(var_of<int>(first + Axis)...));
  }
  record_end();
}

template <int Axes, class Begin, class End, class Body>
void run_parallel_for(const Begin& begin, const End& end, Body& body, LoopOptions options, std::source_location where) {
  std::array<Variable, std::size_t{2} * Axes> bounds;
  for (int axis = 0; axis < Axes; ++axis) {
    bounds[axis] = bound_variable(begin(axis));
    bounds[Axes + axis] = bound_variable(end(axis));
  }
  run_loop_body(body, begin_parallel_for(bounds, options.independent, where), std::make_integer_sequence<int, Axes>());
}

}  // namespace detail

/// Runs `body` for each index from `begin` up to but not including `end`. The last axis is the vectorized one.
/// Inside another loop or a branch, a `parallel_for` runs serially.
template <class Body>
void parallel_for(const detail::Integer auto& begin, const detail::Integer auto& end, Body&& body,
                  LoopOptions options = {}, std::source_location where = std::source_location::current()) {
  detail::run_parallel_for<1>([&](int) -> auto& { return begin; }, [&](int) -> auto& { return end; }, body, options,
                              where);
}

template <class Body>
  requires(!detail::Integer<std::remove_cvref_t<Body>>)
void parallel_for(const detail::Integer auto& count, Body&& body, LoopOptions options = {},
                  std::source_location where = std::source_location::current()) {
  parallel_for(0, count, body, options, where);
}

template <int Axes, class Body>
void parallel_for(const Box<Axes>& box, Body&& body, LoopOptions options = {},
                  std::source_location where = std::source_location::current()) {
  detail::run_parallel_for<Axes>([&](int axis) { return box.begin[axis]; }, [&](int axis) { return box.end[axis]; },
                                 body, options, where);
}

/// A box whose corners are vectors, traced or not.
template <class Begin, detail::SameShape<Begin> End, class Body>
void parallel_for(const Eigen::MatrixBase<Begin>& begin, const Eigen::MatrixBase<End>& end, Body&& body,
                  LoopOptions options = {}, std::source_location where = std::source_location::current()) {
  constexpr int axes = Begin::SizeAtCompileTime;
  static_assert(axes >= 1 && axes <= detail::max_axes, "Lacuna supports 1 to 4 axes");
  detail::run_parallel_for<axes>(begin.eval(), end.eval(), body, options, where);
}

/// Runs `body` for each element of the array.
template <class T, int Axes, class Body>
void for_each(const Array<T, Axes>& array, Body&& body, LoopOptions options = {},
              std::source_location where = std::source_location::current()) {
  detail::run_parallel_for<Axes>([](int) { return 0; }, [&](int axis) { return array.extent(axis); }, body, options,
                                 where);
}

/// Runs `body` for each cell of the field that is active when the loop begins. It cannot be inside another loop or a
/// branch.
template <class T, int Axes, class Body>
void for_each(const Field<T, Axes>& field, Body&& body, LoopOptions options = {},
              std::source_location where = std::source_location::current()) {
  const detail::Variable first = detail::begin_for_each(detail::Internals::of(field), options.independent, where);
  detail::run_loop_body(body, first, std::make_integer_sequence<int, Axes>());
}

}  // namespace lacuna
