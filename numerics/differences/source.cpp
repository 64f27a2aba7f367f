#include "numerics/differences/source.hpp"

namespace lacuna::detail::differences {
namespace {

/// Two signed comparisons, which the compiler drops in the interior of a row. It would keep a single unsigned one.
Bool is_between(const Int& coordinate, const Int& begin, const Int& end) {
  return (coordinate >= begin) & (coordinate < end);
}

Int extent(const ArrayHandle& array, int axis) { return var_of<int>(record_extent(array, axis)); }

}  // namespace

Position position_from(Variable first, int axes) {
  Position cell(axes);
  for (int axis = 0; axis < axes; ++axis) cell[axis] = first + axis;
  return cell;
}

Position moved(Variables cell, const Offset& offset) {
  Position result(cell.begin(), cell.end());
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    if (offset[axis] != 0) result[axis] = variable_as<int>(var_of<int>(cell[axis]) + offset[axis]);
  }
  return result;
}

Bool is_within(Variables cell, const Bounds& bounds, const Offset& span) {
  Bool inside = true;
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t end = std::max<std::int64_t>(std::int64_t{bounds.end[axis]} - span[axis], bounds.begin[axis]);
    inside &= is_between(var_of<int>(cell[axis]), bounds.begin[axis], static_cast<int>(end));
  }
  return inside;
}

Variable copy_together(Variables variables) {
  if (variables.empty()) return {};
  const Variable first = record_copy(variables[0]);
  for (const Variable variable : variables.subspan(1)) record_copy(variable);
  return first;
}

Variable new_value(ElementType element) {
  return copy_together(std::vector(element.components, record_zero(element.scalar)));
}

void assign_value(Variable target, Variable source, ElementType element) {
  for (int index = 0; index < element.components; ++index) record_assign(target + index, source + index);
}

std::optional<Bounds> Source::bounds() const {
  if (array() == nullptr) return border ? std::optional(box) : std::nullopt;
  Bounds whole;
  for (int axis = 0; axis < shape.axes; ++axis) whole.end[axis] = array()->size(axis);
  return whole;
}

Bool Source::contains(Variables cell, const Offset& span) const {
  if (array() == nullptr) return border ? is_within(cell, box, span) : Bool(true);
  Bool inside = true;
  for (int axis = 0; axis < shape.axes; ++axis)
    inside &= is_between(var_of<int>(cell[axis]), 0, extent(*array(), axis) - span[axis]);
  return inside;
}

Position Source::mapped_cell(Variables cell) const {
  Position result(cell.begin(), cell.end());
  if (!clamps_or_wraps()) return result;
  for (int axis = 0; axis < shape.axes; ++axis) {
    const Int end = array() != nullptr ? extent(*array(), axis) : Int(box.end[axis]);
    result[axis] = variable_as<int>(cell_inside(var_of<int>(cell[axis]), *border, box.begin[axis], end));
  }
  return result;
}

Variable Source::read_without_border(Variables cell) const {
  if (!data) return copy_together(formula(copy_together(cell)));
  return std::visit([&](const auto& handle) { return record_load(handle, cell); }, *data);
}

Variable Source::read(Variables cell) const {
  if (border != Border::background) return read_without_border(mapped_cell(cell));
  const Variable value = copy_together(formula({}));
  if_(contains(cell), [&] { assign_value(value, read_without_border(cell), shape.element); });
  return value;
}

}  // namespace lacuna::detail::differences
