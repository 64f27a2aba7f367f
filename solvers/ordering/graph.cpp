#include "solvers/ordering/graph.hpp"

#include <atomic>
#include <numeric>

#include "solvers/ordering/mirror_images.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// Numbers the leaders in rising order, and gives each vertex the number of its leader.
std::vector<int> number_groups(std::span<const int> leader, std::vector<int>& leaders) {
  std::vector<int> group_of(leader.size());
  for (int vertex = 0; vertex < std::ssize(leader); ++vertex) {
    if (leader[vertex] != vertex) continue;
    group_of[vertex] = static_cast<int>(leaders.size());
    leaders.push_back(vertex);
  }
  for (int vertex = 0; vertex < std::ssize(leader); ++vertex) group_of[vertex] = group_of[leader[vertex]];
  return group_of;
}

Groups regroup_unknowns(const Graph& graph, std::span<const int> group_of, int groups) {
  int unknowns = 0;
  for (int vertex = 0; vertex < graph.size(); ++vertex) unknowns += graph.weight(vertex);
  std::vector<int> group_of_unknown(unknowns);
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    for (const int unknown : graph.unknowns[vertex]) group_of_unknown[unknown] = group_of[vertex];
  }
  return {group_of_unknown, groups};
}

/// For each vertex, the first vertex with the same neighbors. Such a twin is a neighbor, as each vertex is its own.
std::vector<int> find_twins(ContextState& context, const Pattern& edges) {
  std::vector<std::uint64_t> hashes(edges.rows());
  for_each_row(context, edges, [&](int vertex) {
    std::uint64_t hash = 0;
    for (const std::uint64_t other : edges.row(vertex)) hash += (other + 1) * (other + 0x9e3779b9);
    hashes[vertex] = hash;
  });
  std::vector<int> leader(edges.rows());
  for_each_row(context, edges, [&](int vertex) {
    leader[vertex] = *std::ranges::find_if(edges.row(vertex), [&](int other) {
      return other == vertex ||
             (hashes[other] == hashes[vertex] && std::ranges::equal(edges.row(other), edges.row(vertex)));
    });
  });
  return leader;
}

bool is_symmetric_with_diagonal(ContextState& context, const Pattern& pattern) {
  return count_mirrored_diagonal(context, pattern, [](int, int, std::int64_t, std::int64_t) { return true; }) ==
         pattern.rows();
}

}  // namespace

Groups::Groups(std::span<const int> group_of, int count) : starts_(count + 1) {
  for (const int group : group_of) {
    if (group >= 0) ++starts_[group];
  }
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(starts_.back());
  for (auto i = static_cast<int>(group_of.size()); i-- > 0;) {
    if (group_of[i] >= 0) members_[--starts_[group_of[i]]] = i;
  }
}

Graph graph_of(ContextState& context, const std::shared_ptr<const Pattern>& pattern) {
  const int size = pattern->rows();
  Groups singles(identity_order(size), size);
  if (is_symmetric_with_diagonal(context, *pattern)) return {pattern, std::move(singles)};

  const auto mirror = transpose(context, *pattern);
  const auto list = [&](int row, const auto& emit) {
    bool past_diagonal = false;
    merge_rows(pattern->row(row), mirror->row(row), [&](int column, int, int) {
      if (column > row && !past_diagonal) emit(row);
      past_diagonal = column >= row;
      emit(column);
    });
    if (!past_diagonal) emit(row);
  };
  return {make_pattern(context, size, size, list), std::move(singles)};
}

std::optional<Graph> graph_of_runs(ContextState& context, const Pattern& pattern) {
  std::vector<int> run_of(pattern.rows());
  for_each_row(context, pattern, [&](int row) {
    run_of[row] = static_cast<int>(row == 0 || !std::ranges::equal(pattern.row(row), pattern.row(row - 1)));
  });
  std::vector<int> starts;
  for (int row = 0; row < pattern.rows(); ++row) {
    if (run_of[row] != 0) starts.push_back(row);
    run_of[row] = static_cast<int>(starts.size()) - 1;
  }
  const auto runs = static_cast<int>(starts.size());
  if (runs >= 0.75 * pattern.rows()) return std::nullopt;
  starts.push_back(pattern.rows());

  std::atomic<bool> are_whole = true;
  const auto edges = make_pattern(context, runs, runs, [&](int run, const auto& emit) {
    for (std::span<const int> rest = pattern.row(starts[run]); !rest.empty();) {
      const int other = run_of[rest.front()];
      const int length = starts[other + 1] - starts[other];
      if (length > std::ssize(rest) || rest[length - 1] != starts[other + 1] - 1) {
        are_whole = false;
        return;
      }
      emit(other);
      rest = rest.subspan(length);
    }
  });
  if (!are_whole || !is_symmetric_with_diagonal(context, *edges)) return std::nullopt;
  return Graph{edges, Groups(run_of, runs)};
}

Graph merge_twins(ContextState& context, const Graph& graph) {
  const std::vector<int> leader = find_twins(context, *graph.edges);
  std::vector<int> leaders;
  const std::vector<int> group_of = number_groups(leader, leaders);
  const auto size = static_cast<int>(leaders.size());
  if (size == graph.size()) return graph;
  const auto list = [&](int group, const auto& emit) {
    for (const int other : graph.edges->row(leaders[group])) {
      if (leader[other] == other) emit(group_of[other]);
    }
  };
  return {make_pattern(context, size, size, list), regroup_unknowns(graph, group_of, size)};
}

Graph merge_vertices(ContextState& context, const Graph& graph, std::span<const int> leader) {
  std::vector<int> leaders;
  const std::vector<int> group_of = number_groups(leader, leaders);
  const auto size = static_cast<int>(leaders.size());
  if (size == graph.size()) return graph;
  const Groups members(group_of, size);
  const auto list = [&](int group, const auto& emit) {
    std::vector<int> others;
    for (const int vertex : members[group]) {
      for (const int other : graph.edges->row(vertex)) others.push_back(group_of[other]);
    }
    std::ranges::sort(others);
    std::for_each(others.begin(), std::unique(others.begin(), others.end()), emit);
  };
  return {make_pattern(context, size, size, list), regroup_unknowns(graph, group_of, size)};
}

std::vector<int> find_dense_rows(const Pattern& pattern) {
  constexpr std::size_t least_length = 64;
  constexpr std::size_t times_the_median = 10;
  std::vector<int> rows;
  for (int row = 0; row < pattern.rows(); ++row) {
    if (pattern.row(row).size() >= least_length) rows.push_back(row);
  }
  if (rows.empty()) return rows;
  std::vector<std::size_t> lengths(pattern.rows());
  for (int row = 0; row < pattern.rows(); ++row) lengths[row] = pattern.row(row).size();
  const auto median = lengths.begin() + pattern.rows() / 2;
  std::ranges::nth_element(lengths, median);
  std::erase_if(rows, [&](int row) { return pattern.row(row).size() < times_the_median * *median; });
  return rows;
}

std::vector<int> identity_order(int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> invert(std::span<const int> order) {
  std::vector<int> places(order.size());
  for (int place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

int parity(std::span<const int> order) {
  std::vector<bool> seen(order.size());
  int sign = 1;
  for (int start = 0; start < std::ssize(order); ++start) {
    if (seen[start]) continue;
    for (int i = order[start]; i != start; i = order[i]) {
      seen[i] = true;
      sign = -sign;
    }
  }
  return sign;
}

}  // namespace lacuna::detail
