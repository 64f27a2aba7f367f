#pragma once

#include <vector>

#include "solvers/direct/elimination_tree.hpp"

namespace lacuna::detail {

/// Columns of L that are stored and eliminated as one dense trapezoid.
struct Supernode {
  int first = 0;   ///< The position of its first column in the order of elimination.
  int width = 0;   ///< Its columns.
  int border = 0;  ///< The rows below them.
  int parent = -1;
};

struct Supernodes {
  std::vector<Supernode> nodes;  ///< In postorder.
  std::vector<int> vertices;     ///< Of the graph, in the order of elimination.
};

/// Merges nodes into their parents wherever the zeros that this stores cost less than a front of their own would
/// (Ashcraft and Grimes, 1989).
Supernodes amalgamate(const EliminationTree& tree);

}  // namespace lacuna::detail
