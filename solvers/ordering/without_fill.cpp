#include "solvers/ordering/without_fill.hpp"

namespace lacuna::detail {

/// Rose, Tarjan and Lueker (1976): it is enough that the first later neighbor of each vertex has all the others.
bool has_no_fill_as_numbered(const Pattern& edges) {
  const auto from_diagonal = [&](int vertex) {
    return edges.row(vertex).subspan(edges.lower_bound(vertex, vertex) - edges.offsets()[vertex]);
  };
  for (int vertex = 0; vertex < edges.rows(); ++vertex) {
    const std::span<const int> later = from_diagonal(vertex).subspan(1);
    if (later.size() <= 1) continue;
    const std::span<const int> known = from_diagonal(later.front());
    // Usually the two lists begin alike, which leaves nothing to search for.
    const auto is_known = [&](int other) { return std::ranges::binary_search(known, other); };
    if (!std::all_of(std::ranges::mismatch(later, known).in1, later.end(), is_known)) return false;
  }
  return true;
}

std::vector<int> peel_trees(const Pattern& edges) {
  std::vector<int> lengths(edges.rows());  // of what is left of each row, with its diagonal; 0 once it is peeled
  for (int vertex = 0; vertex < edges.rows(); ++vertex) lengths[vertex] = static_cast<int>(edges.row(vertex).size());
  std::vector<int> peeled;
  for (int start = 0; start < edges.rows(); ++start) {
    // Peeling a vertex can make a leaf of its neighbor. A later neighbor can wait for its own turn.
    for (int vertex = start; vertex <= start && (lengths[vertex] == 1 || lengths[vertex] == 2);) {
      peeled.push_back(vertex);
      if (std::exchange(lengths[vertex], 0) == 1) break;
      vertex = *std::ranges::find_if(edges.row(vertex), [&](int other) { return lengths[other] > 0; });
      --lengths[vertex];
    }
  }
  return peeled;
}

}  // namespace lacuna::detail
