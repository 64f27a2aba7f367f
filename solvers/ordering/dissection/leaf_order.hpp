#pragma once

#include "solvers/ordering/dissection/weighted_graph.hpp"

namespace lacuna::detail {

inline constexpr int largest_leaf = 400;

/// Reorders a few vertices of `graph` by approximate minimum fill (Rothberg and Eisenstat, 1998). Their other neighbors
/// will be eliminated later, and count toward the fill (Pellegrini, Roman and Amestoy, 2000).
void order_leaf(const WeightedGraph& graph, std::span<int> vertices);

}  // namespace lacuna::detail
