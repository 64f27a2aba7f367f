#include "numerics/expressions/field_leaf.hpp"

#include "core/fail.hpp"

namespace lacuna::detail::expressions {

FieldLeaf::FieldLeaf(FieldHandle field) : field_(std::move(field)), tree_(field_.tree()), scope_(pending_arrays()) {
  field_.tree()->watchers().add(*this);
}

FieldLeaf::~FieldLeaf() {
  if (const auto tree = tree_.lock()) tree->watchers().remove(*this);
}

Components FieldLeaf::load(Variables cell) const {
  const std::vector<FieldInfo>& fields = field_.tree()->structure().fields;
  const std::shared_ptr<PendingArrays> scope = pending_arrays();
  if (has_changed_ || scope_.owner_before(scope) || scope.owner_before(scope_)) {
    fail("an expression of field '{}' was used after {}; use it where it is written, or assign it to a field there",
         field_.name(), has_changed_ ? "that field or its tree changed" : "a scope of differentiation began or ended");
  }
  Components components;
  for (int member = 0; member < fields[field_.index].members; ++member) {
    const Variable first = record_load(field_, cell, member);
    for (int component = 0; component < fields[field_.index + member].element.components; ++component)
      components.push_back(first + component);
  }
  return components;
}

void FieldLeaf::before_change(TreeStorage& /*tree*/, const TreeChange& change) {
  if (change.change == Change::anything || std::ranges::count(change.fields, field_.index) > 0) has_changed_ = true;
}

}  // namespace lacuna::detail::expressions
