// Growing, shrinking and coarsening sets of cells.
#pragma once

#include "snode/bulk/cell_set.hpp"

namespace lacuna::detail {

/// Along how many axes at once a neighbour may lie.
constexpr int reach_of(Neighbors neighbors) {
  return neighbors == Neighbors::faces ? 1 : neighbors == Neighbors::edges ? 2 : max_axes;
}

/// The cells, and each of their neighbours that is within `bounds`.
[[nodiscard]] CellSet dilated(const CellSet& cells, Neighbors neighbors, const Region& bounds);

/// The cells that have a neighbour outside the set.
[[nodiscard]] CellSet rim_of(const CellSet& cells, Neighbors neighbors);

[[nodiscard]] CellSet coarsened(const CellSet& cells, const Coarsening& coarsening);

}  // namespace lacuna::detail
