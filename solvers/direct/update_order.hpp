#pragma once

#include <optional>

#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// An order for `graph` that keeps the tree of an earlier analysis of the same unknowns. Where a new edge joins two
/// subtrees, one of its ends moves up into their lowest common ancestor, which then separates them again. Returns
/// nothing if many vertices would have to move.
std::optional<std::vector<int>> update_order(const Graph& graph, const Symbolic& earlier);

}  // namespace lacuna::detail
