#include "solvers/direct/elimination_tree.hpp"

namespace lacuna::detail {
namespace {

/// The numbers of a vertex's neighbors, for those numbers that are `wanted`, in `room`. Half of them are, in no order
/// that a processor could predict, so they are picked with no branch.
template <class Wanted>
std::span<const int> pick_neighbors(const Graph& graph, int vertex, std::span<const int> numbers, const Wanted& wanted,
                                    std::vector<int>& room) {
  std::size_t count = 0;
  for (const int neighbor : graph.edges->row(vertex)) {
    const int number = room[count] = numbers[neighbor];
    count += static_cast<std::size_t>(wanted(number));
  }
  return std::span(room).first(count);
}

/// Liu (1986): each earlier neighbor's tree so far hangs from the current node.
std::vector<int> find_parents(const Graph& graph, std::span<const int> order) {
  const std::vector<int> place = invert(order);
  std::vector<int> parent(graph.size(), -1);
  std::vector<int> shortcut(graph.size(), -1);
  std::vector<int> room(graph.size());
  for (int node = 0; node < graph.size(); ++node) {
    for (int below : pick_neighbors(graph, order[node], place, [node](int other) { return other < node; }, room)) {
      while (below < node) {
        const int above = std::exchange(shortcut[below], node);
        if (above < 0) parent[below] = node;
        below = above < 0 ? node : above;
      }
    }
  }
  return parent;
}

/// The number of each node in a postorder that keeps siblings in their order.
std::vector<int> number_in_postorder(std::span<const int> parent) {
  const auto size = static_cast<int>(parent.size());
  std::vector<int> subtree(size, 1);
  for (int node = 0; node < size; ++node) {
    if (parent[node] >= 0) subtree[parent[node]] += subtree[node];
  }
  std::vector<int> number(size);
  std::vector<int> free_end(size);
  int roots_end = size;
  for (int node = size - 1; node >= 0; --node) {
    int& end = parent[node] < 0 ? roots_end : free_end[parent[node]];
    number[node] = free_end[node] = end - 1;
    end -= subtree[node];
  }
  return number;
}

int find_set(std::vector<int>& sets, int node) {
  while (sets[node] != node) node = sets[node] = sets[sets[node]];
  return node;
}

/// Gilbert, Ng and Peyton (1994). A row of L covers the paths from its entries in A up to its diagonal. Adding its
/// weight at each entry, and taking it off where two paths meet and above the diagonal, makes the sum over a subtree
/// the height of the column at its top.
std::vector<int> count_borders(const Graph& graph, const EliminationTree& tree) {
  const std::vector<int> node_of = invert(tree.vertex);
  std::vector<int> sets = identity_order(graph.size());
  std::vector<int> last_entry(graph.size(), -1);
  std::vector<int> border(graph.size());
  std::vector<int> room(graph.size());
  for (int node = 0; node < graph.size(); ++node) {
    const auto is_later = [node](int other) { return other >= node; };
    for (const int row : pick_neighbors(graph, tree.vertex[node], node_of, is_later, room)) {
      border[node] += tree.width[row];
      if (last_entry[row] >= 0) border[find_set(sets, last_entry[row])] -= tree.width[row];
      last_entry[row] = node;
    }
    border[node] -= tree.width[node];
    if (tree.parent[node] < 0) continue;
    border[tree.parent[node]] += border[node];
    sets[node] = tree.parent[node];
  }
  return border;
}

}  // namespace

EliminationTree elimination_tree(const Graph& graph, std::span<const int> order) {
  const std::vector<int> parent = find_parents(graph, order);
  const std::vector<int> number = number_in_postorder(parent);
  const auto blank = [&] { return std::vector<int>(graph.size()); };
  EliminationTree tree{.vertex = blank(), .parent = blank(), .width = blank()};
  for (int node = 0; node < graph.size(); ++node) {
    tree.vertex[number[node]] = order[node];
    tree.parent[number[node]] = parent[node] < 0 ? -1 : number[parent[node]];
    tree.width[number[node]] = graph.weight(order[node]);
  }
  tree.border = count_borders(graph, tree);
  for (int node = 0; node < graph.size(); ++node) {
    tree.entries += trapezoid(tree.width[node], tree.border[node]);
    tree.flops += elimination_flops(tree.width[node], tree.border[node]);
  }
  return tree;
}

}  // namespace lacuna::detail
