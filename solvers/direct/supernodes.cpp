#include "solvers/direct/supernodes.hpp"

namespace lacuna::detail {
namespace {

// Costs in processor cycles, roughly. They decide only speed and memory.
constexpr double cost_of_a_front = 600;
constexpr double cost_of_passing_an_entry_up = 1;
constexpr double cost_of_storing_an_entry = 10;
constexpr double cost_of_a_flop = 0.08;

/// Whether a child's columns should be stretched to the `height` of its parent's front.
bool is_worth_merging(std::int64_t width, std::int64_t border, std::int64_t height) {
  const auto zeros = static_cast<double>(width * (height - border));
  const double cost =
      zeros * (cost_of_storing_an_entry + cost_of_a_flop * static_cast<double>(width + border + height));
  return cost <= cost_of_a_front + cost_of_passing_an_entry_up * static_cast<double>(triangle(border));
}

/// For each node, 1 if it joins its parent. Adds the widths of those that do to their parents'.
std::vector<int> choose_merges(const EliminationTree& tree, std::vector<int>& width) {
  const Groups children(tree.parent, static_cast<int>(width.size()));
  std::vector<int> merges(width.size());
  std::vector<int> candidates;
  for (int node = 0; node < children.count(); ++node) {
    std::span<const int> tallest_first = children[node];
    if (tallest_first.size() > 1) {
      candidates.assign(tallest_first.begin(), tallest_first.end());
      std::ranges::sort(candidates, std::greater(), [&](int child) { return std::pair(tree.border[child], child); });
      tallest_first = candidates;
    }
    for (const int child : tallest_first) {
      if (!is_worth_merging(width[child], tree.border[child], width[node] + tree.border[node])) continue;
      merges[child] = 1;
      width[node] += width[child];
    }
  }
  return merges;
}

}  // namespace

Supernodes amalgamate(const EliminationTree& tree) {
  const auto size = static_cast<int>(tree.parent.size());
  std::vector<int> width = tree.width;
  const std::vector<int> merges = choose_merges(tree, width);

  auto count = static_cast<int>(std::count(merges.begin(), merges.end(), 0));
  Supernodes result{.nodes = std::vector<Supernode>(count)};
  std::vector<int> supernode_of(size);
  for (int node = size - 1; node >= 0; --node) {
    const int above = tree.parent[node] < 0 ? -1 : supernode_of[tree.parent[node]];
    supernode_of[node] = merges[node] ? above : --count;
    if (!merges[node]) result.nodes[count] = {.width = width[node], .border = tree.border[node], .parent = above};
  }

  result.vertices = Groups(supernode_of, static_cast<int>(result.nodes.size())).members();
  for (int& node : result.vertices) node = tree.vertex[node];
  int first = 0;
  for (Supernode& node : result.nodes) node.first = std::exchange(first, first + node.width);
  return result;
}

}  // namespace lacuna::detail
