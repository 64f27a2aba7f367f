// Orders of elimination that keep a factor sparse. Each lists the vertex to eliminate first at the front.
#pragma once

#include <climits>
#include <vector>

#include "core/fail.hpp"
#include "solvers/ordering/dissection/leaf_order.hpp"
#include "solvers/ordering/graph.hpp"

namespace lacuna::detail {

std::vector<int> order_by_amd(const Graph& graph);

/// An order of the columns, for the pattern of A^T A.
std::vector<int> order_by_colamd(ContextState& context, const Pattern& pattern);

std::vector<int> order_by_dissection(ContextState& context, const Graph& graph);

std::vector<int> order_by_metis(const Graph& graph);

WeightedGraph to_weighted(const Graph& graph);

/// The offsets of a pattern in 32 bits, which is what the ordering libraries take.
inline std::vector<int> narrow_offsets(const Pattern& pattern) {
  if (pattern.size() > INT_MAX) {
    fail("a graph of {} edges is too large to order; use Ordering::given or Ordering::natural", pattern.size());
  }
  return {pattern.offsets(), pattern.offsets() + pattern.rows() + 1};
}

}  // namespace lacuna::detail
