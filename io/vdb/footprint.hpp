#pragma once

#include <openvdb/Types.h>

#include <vector>

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Where a field of any layout may differ from its background, in OpenVDB's terms. The tree must be on the host.
class Footprint {
 public:
  explicit Footprint(const FieldHandle& field);

  /// The box around the field's cells.
  [[nodiscard]] openvdb::CoordBBox bounds() const;

  /// The origins of the leaves that live blocks touch, in order.
  std::vector<openvdb::Coord> leaves;
  /// The interior that has no blocks.
  std::vector<openvdb::CoordBBox> interior;

 private:
  /// Visits what lies in one cell of `parent`, going down the nodes of `below`.
  void walk(std::span<const int> below, Place container, const Cell& parent_cell, int parent);
  void enter_block(std::span<const int> below, BlockNumber block, const Cell& cell);
  /// The field's cells that lie in one cell of a node above.
  [[nodiscard]] openvdb::CoordBBox box_of(int node, const Cell& cell) const;
  void add_leaves(const openvdb::CoordBBox& box);

  const TreeStorage& tree_;
  int node_;
};

}  // namespace lacuna::detail
