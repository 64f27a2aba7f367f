#pragma once

#include "snode/structure/structure.hpp"

namespace lacuna::detail::passes {

/// How a sweep covers a node's container: with *tiles* of one cell a lane, grouped into *pieces* that are one item of
/// work each. A tile is contiguous in memory. It is part of a row or, where rows are short, several whole ones. On
/// a GPU the lanes are threads of one block.
struct Tiling {
  /// `width` is the most lanes that a tile may have: the lanes of a gang, or the threads of a GPU's block.
  Tiling(const NodeInfo& node, int width, bool gpu);

  [[nodiscard]] std::int64_t pieces_a_container() const {
    std::int64_t count = 1;
    for (const int along_axis : pieces) count *= along_axis;
    return count;
  }

  int lanes = 1;
  Cell tile{1, 1, 1, 1};                         ///< a tile's extents, in cells
  Cell tiles{};                                  ///< a container's extents, in tiles
  Cell piece{};                                  ///< a piece's extents, in tiles
  Cell pieces{};                                 ///< a container's extents, in pieces
  int ragged_axis = -1;                          ///< along which the last tile sticks out of the container, if any
  std::array<std::int64_t, max_axes> strides{};  ///< of the container, in cells
};

}  // namespace lacuna::detail::passes
