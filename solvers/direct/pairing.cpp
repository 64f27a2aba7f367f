#include "solvers/direct/pairing.hpp"

namespace lacuna::detail {

Graph merge_pairs(const Graph& graph, const ScaledMatrix& matrix) {
  constexpr double weakest_tie = 0.05;
  if (!matrix.has_weak_diagonal()) return graph;
  const int size = matrix.a.rows();
  std::vector<int> vertex_of(size);
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    for (const int unknown : graph.unknowns[vertex]) vertex_of[unknown] = vertex;
  }

  // A vertex either joins another or is joined, so that groups stay small.
  std::vector<int> leader = identity_order(graph.size());
  std::vector<bool> is_joined(graph.size());
  std::vector<bool> is_paired(size);
  // A dense row comes last, when the rest has filled in its diagonal.
  for (const int row : find_dense_rows(*matrix.a.pattern)) is_paired[row] = true;
  for (int unknown = 0; unknown < size; ++unknown) {
    const int vertex = vertex_of[unknown];
    if (is_paired[unknown] || is_joined[vertex] || leader[vertex] != vertex || !matrix.is_weak(unknown)) continue;
    int partner = -1;
    double strongest = weakest_tie;
    matrix.for_each_in_row(unknown, [&](int other, double value) {
      if (other == unknown || is_paired[other] || !(std::abs(value) > strongest)) return;
      partner = other;
      strongest = std::abs(value);
    });
    if (partner < 0) continue;
    is_paired[unknown] = is_paired[partner] = true;
    leader[vertex] = leader[vertex_of[partner]];
    is_joined[leader[vertex]] = true;
  }
  return merge_vertices(*matrix.a.context, graph, leader);
}

}  // namespace lacuna::detail
