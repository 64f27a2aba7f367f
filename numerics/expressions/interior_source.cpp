#include "numerics/expressions/interior_source.hpp"

#include <cstring>

#include <lacuna/runtime/trace/debug.hpp>
#include <lacuna/runtime/trace/math.hpp>

#include "core/fail.hpp"
#include "numerics/expressions/field_leaf.hpp"
#include "snode/bulk/interior.hpp"
#include "snode/bulk/values.hpp"

namespace lacuna::detail::expressions {
namespace {

const FieldInfo& info_of(const FieldHandle& field) { return field.tree()->structure().fields[field.index]; }

bool is_level_set(const FieldHandle& field) {
  const FieldInfo& info = info_of(field);
  return is_float(info.element.scalar) && info.element.components == 1 && info.members == 1 &&
         has_interior(field.tree()->structure(), field.index);
}

bool share_node(const FieldHandle& a, const FieldHandle& b) {
  return a.tree() == b.tree() && a.node().index == b.node().index;
}

double constant_of(const FieldHandle& level_set, Inactive which) {
  const FieldInfo& info = info_of(level_set);
  const auto read = [&]<class T>(T number) {
    std::memcpy(&number, info.constant(which), sizeof(T));
    return static_cast<double>(number);
  };
  return info.element.scalar == ScalarType::f32 ? read(0.0F) : read(0.0);
}

}  // namespace

std::optional<InteriorSource> InteriorSource::find(const char* operation, const FieldHandle& target, const Term& term) {
  if (!is_level_set(target)) return std::nullopt;
  std::vector<FieldHandle> level_sets;
  for (const Term* each : terms_within(term)) {
    if (!each->field) continue;
    const FieldHandle& field = each->field->handle();
    if (share_node(field, target)) return std::nullopt;
    const auto is_known = [&](const FieldHandle& known) { return share_node(known, field); };
    if (is_level_set(field) && std::ranges::none_of(level_sets, is_known)) level_sets.push_back(field);
  }
  std::optional<InteriorSource> found;
  for (const FieldHandle& field : level_sets) {
    const std::optional<Cell> inside = find_interior_cell(field);
    if (inside && found && found->inside_) {
      fail(
          "'{}' cannot tell whether field '{}' or '{}' says which inactive cells of '{}' are interior; use combine, or "
          "assign one of them first and write the expression in terms of the target",
          operation, found->source_.name(), field.name(), target.name());
    }
    if (inside || !found) found = InteriorSource(operation, target, field, inside);
  }
  return found;
}

void InteriorSource::check(const Term& term) const {
  if (!inside_) return;
  Components cell(target_.tree()->structure().axes);
  for (std::size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] = variable_as<int>(number_argument<int>((*inside_)[axis]));
  const Double value = var_of<double>(record_operation(Op::cast, ScalarType::f64, {read_cell(term, cell)[0]}));
  const auto distance_to = [&](Inactive which) {
    return abs(value - number_argument<double>(constant_of(target_, which)));
  };
  assert_(!(distance_to(Inactive::background) < distance_to(Inactive::interior)),
          "an expression that is assigned to a level set keeps the interior inside (for any other, use a field with no "
          "interior)");
}

void InteriorSource::copy() const {
  copy_interior(operation_, target_, source_);
  set_cell_size(target_, cell_size_of(source_));
}

}  // namespace lacuna::detail::expressions
