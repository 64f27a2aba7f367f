#include <algorithm>

#include "solvers/ordering/dissection/cut.hpp"
#include "solvers/ordering/scramble.hpp"

namespace lacuna::detail {
namespace {

constexpr int coarsest_size = 60;

/// Pairs each vertex with the free neighbor that it has the heaviest edge to, for that neighbor's weight. A vertex with
/// none is its own mate.
std::vector<int> match_heavy_edges(const WeightedGraph& graph) {
  const int heaviest = 3 * (graph.total_weight / coarsest_size / 2 + 1);
  std::vector<int> mates(graph.size(), -1);
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    if (mates[vertex] >= 0) continue;
    int mate = vertex;
    std::int64_t best_edge = 0;
    std::int64_t best_weight = 1;
    for (int edge = graph.starts[vertex]; edge < graph.starts[vertex + 1]; ++edge) {
      const int other = graph.neighbors[edge];
      const int weight = graph.weights[other];
      if (mates[other] >= 0 || weight > heaviest - graph.weights[vertex]) continue;
      if (graph.edge_weight(edge) * best_weight <= best_edge * weight) continue;
      best_edge = graph.edge_weight(edge);
      best_weight = weight;
      mate = other;
    }
    mates[vertex] = mate;
    mates[mate] = vertex;
  }
  return mates;
}

struct Coarsening {
  WeightedGraph graph;
  std::vector<int> coarse_vertex;  ///< For each fine one.
};

Coarsening contract(const WeightedGraph& fine, std::span<const int> mates) {
  Coarsening result{{.total_weight = fine.total_weight}, std::vector<int>(fine.size())};
  WeightedGraph& graph = result.graph;
  int* coarse = result.coarse_vertex.data();
  int size = 0;
  for (int vertex = 0; vertex < fine.size(); ++vertex)
    coarse[vertex] = mates[vertex] < vertex ? coarse[mates[vertex]] : size++;
  graph.starts.resize(size + 1);
  graph.weights.resize(size);
  // One slot past the edges takes those within a pair.
  const auto inner = static_cast<int>(fine.neighbors.size());
  graph.neighbors.resize(inner + 1);
  graph.edge_weights.resize(inner + 1);

  std::vector<int> slots(size, -1);  // where each neighbor was last written
  int end = 0;
  for (int vertex = 0; vertex < fine.size(); ++vertex) {
    if (mates[vertex] < vertex) continue;
    const int own = coarse[vertex];
    const int begin = end;
    const auto gather = [&](int member) {
      graph.weights[own] += fine.weights[member];
      for (int edge = fine.starts[member], stop = fine.starts[member + 1]; edge < stop; ++edge) {
        const int other = coarse[fine.neighbors[edge]];
        const bool is_new = slots[other] < begin;
        const int slot = slots[other] = is_new ? end : slots[other];
        end += static_cast<int>(is_new);
        graph.neighbors[slot] = other;
        graph.edge_weights[slot] += fine.edge_weight(edge);
      }
    };
    slots[own] = inner;
    gather(vertex);
    if (mates[vertex] != vertex) gather(mates[vertex]);
    slots[own] = -1;
    graph.starts[own + 1] = end;
  }
  graph.neighbors.resize(end);
  graph.edge_weights.resize(end);
  return result;
}

/// Grows one half outward from a random vertex.
Cut grow_cut(const WeightedGraph& graph, std::uint32_t seed) {
  const int source = static_cast<int>(scramble(seed) % graph.size());
  const Levels levels(graph, {&source, 1});
  std::vector<std::uint8_t> parts(graph.size(), 1);
  int outside = graph.total_weight - graph.weights[source];
  int inside = 0;
  parts[source] = separator;
  for (const int vertex : levels.reached()) {
    if (inside >= outside) break;
    parts[vertex] = 0;
    inside += graph.weights[vertex];
    for (const int neighbor : graph[vertex]) {
      if (parts[neighbor] != 1) continue;
      parts[neighbor] = separator;
      outside -= graph.weights[neighbor];
    }
  }
  Cut cut(graph, std::move(parts));
  improve_cut(graph, cut);
  return cut;
}

Cut cut_coarsest(const WeightedGraph& graph, std::uint32_t seed) {
  constexpr int attempts = 5;
  Cut best = grow_cut(graph, seed);
  for (int attempt = 1; attempt < attempts; ++attempt) {
    if (Cut other = grow_cut(graph, seed + attempt); other.cost() < best.cost()) best = std::move(other);
  }
  return best;
}

}  // namespace

Cut cut_multilevel(const WeightedGraph& graph, std::uint32_t seed) {
  if (graph.size() <= coarsest_size) return cut_coarsest(graph, seed);
  const Coarsening coarse = contract(graph, match_heavy_edges(graph));
  if (coarse.graph.size() > graph.size() - graph.size() / 10) return cut_coarsest(graph, seed);

  const Cut coarse_cut = cut_multilevel(coarse.graph, seed);
  std::vector<std::uint8_t> parts(graph.size());
  std::ranges::transform(coarse.coarse_vertex, parts.begin(), [&](int vertex) { return coarse_cut.parts[vertex]; });
  Cut cut(graph, std::move(parts));
  improve_cut(graph, cut);
  return cut;
}

}  // namespace lacuna::detail
