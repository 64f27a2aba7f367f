#pragma once

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Writes the coordinates of a node's active cells to the memory that `allocate` gives for their number.
void list_active_cells(TreeStorage& tree, int node, const std::function<void*(std::size_t)>& allocate);

}  // namespace lacuna::detail
