// Growing, shrinking and coarsening sets of cells.
#pragma once

#include "snode/bulk/cell_set.hpp"

namespace lacuna::detail {

/// The cells and their neighbours, as far as those are within `bounds`.
[[nodiscard]] CellSet dilated(const CellSet& cells, Neighbors neighbors, const Region& bounds);

/// The cells that have a neighbour outside the set.
[[nodiscard]] CellSet rim_of(const CellSet& cells, Neighbors neighbors);

/// Takes cell `p` to `floor((p + before) / factors) + after`.
struct Coarsening {
  Point before{};
  Cell factors{1, 1, 1, 1};
  Point after{};
};

[[nodiscard]] CellSet coarsened(const CellSet& cells, const Coarsening& coarsening);

}  // namespace lacuna::detail
