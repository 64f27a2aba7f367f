// Between the active cells of a field and the vectors that matrices act on.
#pragma once

#include <lacuna/core/array.hpp>
#include <lacuna/core/struct.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna {

namespace detail {
LACUNA_EXPORT ArrayHandle gather_active_values(const FieldHandle& field);
LACUNA_EXPORT void scatter_active_values(const FieldHandle& field, const ArrayHandle& values);
}  // namespace detail

/// A new array with the values of the active cells, in the order of `number_cells`. It is differentiable if the field
/// is. A product or a solve that is given a field takes this array.
template <class T, int Axes>
  requires(!detail::UserStruct<T>)
[[nodiscard]] Array<T> active_values(const Field<T, Axes>& field) {
  return detail::Internals::make<Array<T>>(detail::gather_active_values(detail::Internals::of(field)));
}

/// The reverse: writes the active cells, and activates none. Throws UsageError unless there is one value for each.
template <class T, int Axes>
  requires(!detail::UserStruct<T>)
void set_active_values(const Field<T, Axes>& field, const Array<T>& values) {
  detail::scatter_active_values(detail::Internals::of(field), detail::Internals::of(values));
}

}  // namespace lacuna
