#include "solvers/direct/update_order.hpp"

namespace lacuna::detail {
namespace {

/// A forest in postorder, with one more node above all its roots.
class Ancestry {
 public:
  explicit Ancestry(std::span<const Supernode> nodes) : nodes_(nodes), first_below_(identity_order(top() + 1)) {
    for (int node = 0; node < top(); ++node) {
      first_below_[parent(node)] = std::min(first_below_[parent(node)], first_below_[node]);
    }
  }

  [[nodiscard]] int top() const { return static_cast<int>(nodes_.size()); }

  /// Their lowest common ancestor, which may be one of the two.
  [[nodiscard]] int meeting_point(int a, int b) const {
    int node = std::max(a, b);
    while (first_below_[node] > std::min(a, b)) node = parent(node);
    return node;
  }

 private:
  [[nodiscard]] int parent(int node) const { return nodes_[node].parent < 0 ? top() : nodes_[node].parent; }

  std::span<const Supernode> nodes_;
  std::vector<int> first_below_;
};

}  // namespace

std::optional<std::vector<int>> update_order(const Graph& graph, const Symbolic& earlier) {
  const std::span<const Supernode> nodes = earlier.supernodes.nodes;
  const Ancestry ancestry(nodes);
  std::vector<int> node_at(earlier.size());
  for (int node = 0; node < ancestry.top(); ++node) std::fill_n(&node_at[nodes[node].first], nodes[node].width, node);

  // Vertices may group the unknowns differently now. Each takes the place of its last unknown.
  std::vector<int> places(graph.size());
  std::vector<int> homes(graph.size());
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    for (const int unknown : graph.unknowns[vertex]) {
      places[vertex] = std::max(places[vertex], earlier.columns.position[unknown]);
    }
    homes[vertex] = node_at[places[vertex]];
  }

  int moves_left = graph.size() / 10;
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    for (const int other : graph.edges->row(vertex)) {
      if (other >= vertex) break;
      const int above = ancestry.meeting_point(homes[vertex], homes[other]);
      if (above == homes[vertex] || above == homes[other]) continue;
      if (--moves_left < 0) return std::nullopt;
      // The end with more edges is more likely to have other new ones, which the same move mends.
      const auto rank = [&](int end) { return std::pair(graph.edges->row(end).size(), nodes[homes[end]].border); };
      const int moved = rank(vertex) > rank(other) ? vertex : other;
      homes[moved] = above;
      places[moved] = above == ancestry.top() ? earlier.size() - 1 : nodes[above].first + nodes[above].width - 1;
    }
  }
  return Groups(places, earlier.size()).members();
}

}  // namespace lacuna::detail
