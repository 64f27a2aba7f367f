// Removing a set of cells from a node, as `erode`, `intersect` and `copy_topology` do. That is more than deactivating
// each: a level set keeps its signs, and blocks that are left empty go too, unless another node has data in them.
#pragma once

#include "snode/bulk/cell_set.hpp"
#include "snode/gpu/gpu_cell_set.hpp"

namespace lacuna::detail {

/// `active` has the node's active cells, and `removed` is a subset of them. With no `fill`, each cell of a level set
/// takes the constant of its own sign, and any other cell takes the background. Throws UsageError, with nothing
/// changed, if no constant keeps the signs.
void remove_cells(std::string_view operation, const NodeHandle& node, TreeStorage& tree, const CellSet& active,
                  CellSet removed, std::optional<Inactive> fill);
void remove_cells(std::string_view operation, const NodeHandle& node, GpuTree& tree, const GpuCellSet& active,
                  GpuCellSet removed, std::optional<Inactive> fill);
/// The same for a node that is not dense, whose active cells need not be known.
void remove_sparse_cells(std::string_view operation, const NodeHandle& node, CellSet removed,
                         std::optional<Inactive> fill);

}  // namespace lacuna::detail
