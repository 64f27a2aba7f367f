// Growing, shrinking and coarsening sets of cells.
#pragma once

#include <optional>

#include "snode/bulk/cell_set.hpp"

namespace lacuna::detail {

class TreeStorage;

/// Along how many axes at once a neighbour may lie.
constexpr int reach_of(Neighbors neighbors) {
  return neighbors == Neighbors::faces ? 1 : neighbors == Neighbors::edges ? 2 : max_axes;
}

/// The cells, and each of their neighbours that is within `bounds`.
[[nodiscard]] CellSet dilated(const CellSet& cells, Neighbors neighbors, const Region& bounds);

/// The cells that have a neighbour outside the set.
[[nodiscard]] CellSet rim_of(const CellSet& cells, Neighbors neighbors);
/// The same for a node's active cells, read from its masks. Nothing unless those are bricks, on the CPU.
[[nodiscard]] std::optional<CellSet> rim_in_place(TreeStorage& tree, int node, Neighbors neighbors);

[[nodiscard]] CellSet coarsened(const CellSet& cells, const Coarsening& coarsening);

}  // namespace lacuna::detail
