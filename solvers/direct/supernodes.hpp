#pragma once

#include <vector>

#include "solvers/direct/elimination_tree.hpp"

namespace lacuna::detail {

/// Columns of L that are stored and eliminated as one dense trapezoid.
struct Supernode {
  int first = 0;   ///< The position of its first column in the order of elimination.
  int width = 0;   ///< How many columns it has.
  int border = 0;  ///< How many rows lie below its triangle.
  int parent = -1;
};

struct Supernodes {
  std::vector<Supernode> nodes;  ///< In postorder.
  std::vector<int> vertices;     ///< The graph's vertices, in the order of elimination.
};

/// Merges a node into its parent wherever the extra zeros cost less than a separate front would (Ashcraft and Grimes,
/// 1989).
Supernodes amalgamate(const EliminationTree& tree);

}  // namespace lacuna::detail
