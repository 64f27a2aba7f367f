#pragma once

#include <lacuna/snode/handles.hpp>

namespace lacuna::detail {

/// Gives each active cell of the target the source's value at that cell. Activates nothing and tells no watcher.
void copy_to_active_cells(const FieldHandle& target, const FieldHandle& source);

}  // namespace lacuna::detail
