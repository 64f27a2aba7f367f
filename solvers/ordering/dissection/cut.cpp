#include "solvers/ordering/dissection/cut.hpp"

#include <utility>

namespace lacuna::detail {

Cut::Cut(const WeightedGraph& graph, std::vector<std::uint8_t> vertex_parts) : parts(std::move(vertex_parts)) {
  int second_half = 0;
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    second_half += parts[vertex] == 1 ? graph.weights[vertex] : 0;
    if (parts[vertex] != separator) continue;
    separator_vertices.push_back(vertex);
    weights[separator] += graph.weights[vertex];
  }
  weights[1] = second_half;
  weights[0] = graph.total_weight - second_half - weights[separator];
}

Levels::Levels(const WeightedGraph& graph, std::span<const int> sources) : order_(graph.size() + 1) {
  std::vector<std::uint16_t> unseen(graph.size(), 1);  // not bytes, which the compiler must assume alias everything
  int* order = order_.data();
  int end = 0;
  for (const int source : sources) unseen[order[end++] = source] = 0;
  for (int begin = 0, before = 0; begin < end;) {
    int weight = 0;
    for (const int level_end = end; begin < level_end; ++begin) {
      weight += graph.weights[order[begin]];
      for (const int neighbor : graph[order[begin]]) {
        order[end] = neighbor;  // kept only if it is new, with no branch to mispredict
        end += std::exchange(unseen[neighbor], 0);
      }
    }
    if (const double cost = cost_of_cut({before, graph.total_weight - before - weight, weight}); cost < cost_) {
      cost_ = cost;
      best_level_ = static_cast<int>(starts_.size()) - 1;
    }
    starts_.push_back(begin);
    before += weight;
  }
}

Cut Levels::best_cut(const WeightedGraph& graph) const {
  std::vector<std::uint8_t> parts(graph.size(), 1);
  for (int k = 0; k < starts_[best_level_]; ++k) parts[order_[k]] = 0;
  for (int k = starts_[best_level_]; k < starts_[best_level_ + 1]; ++k) parts[order_[k]] = separator;
  return {graph, std::move(parts)};
}

}  // namespace lacuna::detail
