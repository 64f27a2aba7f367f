#pragma once

#include <memory>

#include <lacuna/core/internals.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna {

namespace detail {

namespace expressions {
struct Term;
}

using CellTerm = std::shared_ptr<const expressions::Term>;

LACUNA_EXPORT void store_cells(const char* name, const FieldHandle& target, const CellTerm& values);

}  // namespace detail

/// What arithmetic on fields gives, as in `v - 2 * u`. It holds no values: it is computed where it is used, by a
/// reduction, by Field::assign, or by an operator such as `+=`. Its cells are those that are active in any of its
/// fields, which are matched by their coordinates.
///
/// Using it throws UsageError if, since it was written, one of its fields has changed, or a `record`, `no_grad` or
/// `forward_mode` has begun or ended.
template <class T, int Axes>
class FieldExpression {
 private:
  friend detail::Internals;
  template <Element, int>
  friend class Field;

  explicit FieldExpression(detail::CellTerm term) : state_(std::move(term)) {}

  void store_in(const Field<T, Axes>& target) const {
    detail::store_cells("assign", detail::Internals::of(target), state_);
  }

  detail::CellTerm state_;
};

}  // namespace lacuna
