// Vertex separators, and the ways to find and improve them. Each result depends on the arguments alone.
#pragma once

#include <array>
#include <cmath>

#include "solvers/ordering/dissection/weighted_graph.hpp"

namespace lacuna::detail {

/// Parts 0 and 1 are the halves, which no edge joins.
inline constexpr int separator = 2;

using PartWeights = std::array<int, 3>;

/// Lower is better. A smaller separator is worth some imbalance, but not much.
inline double cost_of_cut(const PartWeights& weights) {
  constexpr double most_imbalance = 0.4;
  const double halves = 1.0 * weights[0] + weights[1];
  if (weights[0] == 0 || weights[1] == 0) return INFINITY;
  const double imbalance = std::abs(weights[0] - weights[1]) / halves;
  const double excess = imbalance > most_imbalance ? (1 - most_imbalance) / (1 - imbalance) : 1;
  return (weights[separator] + 0.5) * (1 + 1.5 * imbalance * imbalance) * excess * excess;
}

struct Cut {
  std::vector<std::uint8_t> parts{};  ///< For each vertex.
  PartWeights weights{};
  std::vector<int> separator_vertices{};

  Cut() = default;
  Cut(const WeightedGraph& graph, std::vector<std::uint8_t> vertex_parts);

  [[nodiscard]] double cost() const { return cost_of_cut(weights); }
};

/// Moves vertices into and out of the separator for as long as that lowers the cost.
void improve_cut(const WeightedGraph& graph, Cut& cut);

/// Coarsens a connected graph, cuts the coarsest, and improves the cut at each level on the way back (Hendrickson and
/// Leland, 1995; Karypis and Kumar, 1998).
Cut cut_multilevel(const WeightedGraph& graph, std::uint32_t seed);

/// The vertices of a graph by their distance from some sources. Each level separates those before from those after.
class Levels {
 public:
  /// Reaches only what is connected to the sources.
  Levels(const WeightedGraph& graph, std::span<const int> sources);

  [[nodiscard]] std::span<const int> reached() const { return std::span(order_).first(starts_.back()); }
  /// Of the cut at the best level.
  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] Cut best_cut(const WeightedGraph& graph) const;

 private:
  std::vector<int> order_;
  std::vector<int> starts_{0};
  int best_level_ = 0;
  double cost_ = INFINITY;
};

}  // namespace lacuna::detail
