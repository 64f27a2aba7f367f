#pragma once

#include <optional>

#include <lacuna/snode/handles.hpp>

#include "snode/structure/structure.hpp"

namespace lacuna::detail {

/// Gives each active cell of the target the source's value at that cell. Activates nothing and tells no watcher.
void copy_to_active_cells(const FieldHandle& target, const FieldHandle& source);

/// Any one inactive cell that reads as the field's interior.
[[nodiscard]] std::optional<Cell> find_interior_cell(const FieldHandle& field);

/// Makes each inactive cell of the target interior or background, as it is in the source, which may have another type.
void copy_interior(std::string_view operation, const FieldHandle& target, const FieldHandle& source);

}  // namespace lacuna::detail
