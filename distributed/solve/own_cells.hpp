#pragma once

#include "distributed/blocks/part.hpp"

namespace lacuna::detail::distributed {

/// Collective. The coordinates of this rank's active cells of a distributed field, one cell after another, in the order
/// of `number_cells`.
[[nodiscard]] std::vector<int> own_cells(const FieldHandle& field, std::string_view operation);

/// Collective. Like `write_cells`, but each rank gives all its `own_cells`.
void write_own_cells(const FieldHandle& field, CellList cells, HostElements<const void> values,
                     std::string_view operation);

/// Throws UsageError for a differentiable field that is not distributed, of which each rank reads only its own cells.
void require_whole_gradient(const FieldHandle& field);

// Both launch a range loop, so they have derivatives. `coordinates` are those of this rank's rows.
[[nodiscard]] ArrayHandle gather_rows(const FieldHandle& field, std::span<const int> coordinates);
void scatter_rows(const ArrayHandle& rows, const FieldHandle& field, std::span<const int> coordinates);

}  // namespace lacuna::detail::distributed
