#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lacuna::detail {

/// A graph that is being cut. No vertex is its own neighbor.
struct WeightedGraph {
  std::vector<int> starts{0};  ///< Of each vertex's neighbors, and one past the last.
  std::vector<int> neighbors{};
  std::vector<int> weights{};
  std::vector<int> edge_weights{};  ///< Empty if they are all 1.
  int total_weight = 0;

  [[nodiscard]] int size() const { return static_cast<int>(weights.size()); }
  [[nodiscard]] int edge_weight(int edge) const { return edge_weights.empty() ? 1 : edge_weights[edge]; }
  std::span<const int> operator[](int vertex) const {
    return {neighbors.data() + starts[vertex], neighbors.data() + starts[vertex + 1]};
  }
};

}  // namespace lacuna::detail
