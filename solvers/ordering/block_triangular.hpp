#pragma once

#include <vector>

#include "sparse/storage/pattern.hpp"

namespace lacuna::detail {

/// The strongly connected components of a square pattern. In their order it is block upper triangular, so that only the
/// diagonal blocks have to be factorized.
struct DiagonalBlocks {
  std::vector<int> block_of;  ///< For each row, and the same column.
  int count = 0;
};

/// Tarjan (1972).
DiagonalBlocks find_diagonal_blocks(const Pattern& pattern);

}  // namespace lacuna::detail
