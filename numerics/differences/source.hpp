// Where a stencil's values come from, and what is read beyond a border.
#pragma once

#include <lacuna/numerics/stencil_handle.hpp>

namespace lacuna::detail::differences {

using Offset = std::array<int, max_axes>;

/// The traced coordinates of a cell.
using Position = std::vector<Variable>;

/// The position whose coordinates are `first` and the variables that follow it.
Position position_from(Variable first, int axes);
Position moved(Variables cell, const Offset& offset);
/// Whether the bounds hold every cell from `cell` to `cell + span`.
Bool is_within(Variables cell, const Bounds& bounds, const Offset& span = {});

/// Copies the variables, so that the copies are consecutive and can be assigned without changing the originals.
Variable copy_together(Variables variables);

/// A value that the branches of an `if_` can assign. A value is given by its first component.
Variable new_value(ElementType element);
void assign_value(Variable target, Variable source, ElementType element);

struct Source {
  Shape shape;
  /// If there is no data, `formula` computes the value from the cell.
  std::optional<DataHandle> data{};
  /// For an array, this gives the background.
  Formula formula{};
  std::optional<Border> border{};
  Bounds box{};  ///< of a field that has a border

  [[nodiscard]] const ArrayHandle* array() const { return data ? std::get_if<ArrayHandle>(&*data) : nullptr; }
  [[nodiscard]] const FieldHandle* field() const { return data ? std::get_if<FieldHandle>(&*data) : nullptr; }
  [[nodiscard]] bool clamps_or_wraps() const { return border && border != Border::background; }

  /// Empty if the source has values everywhere.
  [[nodiscard]] std::optional<Bounds> bounds() const;
  /// `is_within` for the source's bounds.
  [[nodiscard]] Bool contains(Variables cell, const Offset& span = {}) const;
  /// The cell to which a clamping or wrapping border maps `cell`. With any other border, `cell` itself.
  [[nodiscard]] Position mapped_cell(Variables cell) const;

  /// Each gives the first component, which the others follow.
  [[nodiscard]] Variable read(Variables cell) const;
  [[nodiscard]] Variable read_without_border(Variables cell) const;
};

}  // namespace lacuna::detail::differences
