#pragma once

#include "solvers/direct/scaling.hpp"
#include "solvers/ordering/graph.hpp"

namespace lacuna::detail {

/// For LDLT: merges each unknown that has a weak diagonal, such as a Lagrange multiplier, with the vertex of an unknown
/// that it is strongly coupled to. The two then meet in one front, where they make a stable 2 x 2 pivot, and neither
/// has to be delayed (Duff and Pralet, 2005).
Graph merge_pairs(const Graph& graph, const ScaledMatrix& matrix);

}  // namespace lacuna::detail
