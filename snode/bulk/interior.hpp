// Carrying a level set's interior from one layout to another, without visiting the cells of its shared blocks.
#pragma once

#include "snode/bulk/cell_set.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna::detail {

/// The inactive cells of a field that hold its second constant.
struct Interior {
  std::vector<Region> tiles;  ///< those that a slot stands for
  CellSet cells;              ///< those in blocks of their own

  [[nodiscard]] bool empty() const { return tiles.empty() && cells.empty(); }
};

/// Whether the field's two constants differ.
[[nodiscard]] bool has_interior(const Structure& structure, int field);

/// Moves what it finds by `offset`. It leaves out the slots of nodes that are also above `shared_with`, unless that is
/// 0.
[[nodiscard]] Interior interior_of(TreeStorage& tree, int field, const Point& offset, int shared_with);

/// Gives the constant to those of the cells that are inactive in the node, and changes no field beside or above it.
void paint(TreeStorage& tree, int node, const Interior& cells, Inactive fill);

}  // namespace lacuna::detail
