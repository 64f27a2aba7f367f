// Activity and lists in kernels. A cell or a list is given as a vector or, if it has one coordinate, as an integer.
#pragma once

#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/node.hpp>

namespace lacuna {

namespace detail {

/// The first cell of a list.
template <int Axes>
std::array<Variable, Axes> list_variables(const auto&... list) {
  std::array<Variable, Axes> cell = index_variables<Axes - 1, Axes>(list...);
  cell.back() = record_zero(ScalarType::i32);
  return cell;
}

template <class T, int Axes>
Int append_to(const Field<T, Axes>& field, std::type_identity_t<std::array<Variable, Axes>> cell, const auto& value) {
  cell.back() = record_claim(Internals::of(field).node(), cell);
  Access<T>::at_variables(Internals::of(field), cell) = value;
  return var_of<int>(cell.back());
}

}  // namespace detail

/// Runs `body` for each cell of the node that is active when the loop begins. An inner node's cells are its blocks.
template <int Axes, class Body>
void for_each(const Node<Axes>& node, Body&& body, LoopOptions options = {},
              std::source_location where = std::source_location::current()) {
  const detail::Variable first = detail::begin_for_each(detail::Internals::of(node), options.independent, where);
  detail::run_loop_body(body, first, std::make_integer_sequence<int, Axes>());
}

/// False outside the layout.
template <int Axes>
Bool is_active(const Node<Axes>& node, const auto& cell) {
  return detail::var_of<bool>(
      detail::record_is_active(detail::Internals::of(node), detail::index_variables<Axes>(cell)));
}

/// As Tree::activate. A cell outside the layout is a KernelError.
template <int Axes>
void activate(const Node<Axes>& node, const auto& cell) {
  detail::record_activate(detail::Internals::of(node), detail::index_variables<Axes>(cell));
}

/// As Tree::deactivate, but it takes effect when the outermost enclosing loop or branch ends, and so wins over that
/// loop's writes. Using the node or its fields later in the same body is a UsageError.
template <int Axes>
void deactivate(const Node<Axes>& node, const auto& cell, Inactive fill = Inactive::background) {
  const auto removal = fill == Inactive::interior ? detail::Removal::to_interior : detail::Removal::to_background;
  detail::record_deactivate(detail::Internals::of(node), detail::index_variables<Axes>(cell), removal);
}

/// As on the host. A result that does not fit an `int` is a KernelError.
template <int Axes, class Derived>
  requires detail::Traced<typename Derived::Scalar>
Index<Axes>&& convert_index(const Node<Axes>& from, const Node<Axes>& to, const Eigen::MatrixBase<Derived>& cell) {
  const auto maps = detail::Internals::of(from).map_to(detail::Internals::of(to));
  Index<Axes>&& result = detail::lasting([&] { return Index<Axes>(cell); });
  for (int axis = 0; axis < Axes; ++axis) {
    const auto [from_origin, divisor, multiplier, to_origin] = maps[axis];
    const Var<std::int64_t> local = cast<std::int64_t>(result[axis]) - from_origin;
    const auto coarse = std::has_single_bit<unsigned>(divisor) ? local >> std::countr_zero<unsigned>(divisor)
                                                               : local / divisor - (local % divisor < 0);
    result[axis] = detail::var_of<int>(detail::index_variable(coarse * multiplier + to_origin));
  }
  return std::move(result);
}

/// Adds a cell to the end of a list of the field's dynamic node, and writes the value there. Returns the cell's
/// position, at which the node's other fields can be written. Safe from any number of threads. A full list is a
/// KernelError.
template <class T, int Axes>
Int append(const Field<T, Axes>& field, const auto& list, const auto& value) {
  return detail::append_to(field, detail::list_variables<Axes>(list), value);
}

/// A field with one axis has only one list, so none is given. The same holds for `length` and `clear_list`.
template <class T>
Int append(const Field<T, 1>& field, const auto& value) {
  return detail::append_to(field, detail::list_variables<1>(), value);
}

/// As Tree::length.
template <int Axes>
Int length(const Node<Axes>& node, const auto&... list) {
  return detail::Access<int>::at_variables(detail::Internals::of(node).lengths(),
                                           detail::list_variables<Axes>(list...));
}

/// As Tree::clear_list. It takes effect when `deactivate` would.
template <int Axes>
void clear_list(const Node<Axes>& node, const auto&... list) {
  detail::record_deactivate(detail::Internals::of(node), detail::list_variables<Axes>(list...),
                            detail::Removal::whole_list);
}

}  // namespace lacuna
