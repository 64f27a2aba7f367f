// Carrying a level set's interior from one layout to another, without visiting the cells of its shared blocks.
#pragma once

#include "snode/bulk/cell_set.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// The inactive cells of a field that hold its second constant.
struct Interior {
  std::vector<Region> tiles;  ///< whole boxes, each of which one interior slot stands for
  CellSet cells;              ///< single cells, in blocks that are not shared

  [[nodiscard]] bool empty() const { return tiles.empty() && cells.empty(); }
};

/// Whether the field's two constants differ.
[[nodiscard]] bool has_interior(const Structure& structure, int field);

/// The field's interior, moved by `offset`. Unless `shared_with` is 0, the slots of nodes that are also above the node
/// `shared_with` are left out.
[[nodiscard]] Interior interior_of(TreeStorage& tree, int field, const Point& offset, int shared_with);

/// Writes the constant to each of `cells` that is inactive in the node. No field beside or above the node changes.
void paint(TreeStorage& tree, int node, const Interior& cells, Inactive fill);

}  // namespace lacuna::detail
