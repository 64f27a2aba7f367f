#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sparse/storage/pattern.hpp"

namespace lacuna::detail {

/// A list of numbers for each of several groups.
class Groups {
 public:
  Groups() = default;
  /// Puts each i into group `group_of[i]`, in rising order. A negative group leaves i out.
  Groups(std::span<const int> group_of, int count);

  [[nodiscard]] int count() const { return static_cast<int>(starts_.size()) - 1; }
  /// Those of all the groups, one group after another.
  [[nodiscard]] const std::vector<int>& members() const { return members_; }
  std::span<const int> operator[](int group) const {
    return {members_.data() + starts_[group], members_.data() + starts_[group + 1]};
  }

 private:
  std::vector<int> starts_{0};
  std::vector<int> members_;
};

/// An undirected graph in which each vertex is its own neighbor, and stands for unknowns that are eliminated together.
struct Graph {
  std::shared_ptr<const Pattern> edges;
  Groups unknowns;

  [[nodiscard]] int size() const { return edges->rows(); }
  [[nodiscard]] int weight(int vertex) const { return static_cast<int>(unknowns[vertex].size()); }
};

/// The graph of A + A^T, with a vertex for each unknown.
Graph graph_of(ContextState& context, const std::shared_ptr<const Pattern>& pattern);

/// The same graph with each run of equal rows as one vertex, found in far less time than by `merge_twins`. Nothing if
/// the runs are few, or if the columns do not come in the same runs.
std::optional<Graph> graph_of_runs(ContextState& context, const Pattern& pattern);

/// Merges vertices that have the same neighbors, as the components of one node of a mesh do (Ashcraft, 1995).
Graph merge_twins(ContextState& context, const Graph& graph);

/// Merges each vertex into `leader[vertex]`. A leader leads itself.
Graph merge_vertices(ContextState& context, const Graph& graph, std::span<const int> leader);

/// The rows that are far longer than most, in rising order.
std::vector<int> find_dense_rows(const Pattern& pattern);

/// 0, 1, ..., size - 1.
std::vector<int> identity_order(int size);

/// The inverse of a permutation.
std::vector<int> invert(std::span<const int> order);

/// 1 for an even permutation and -1 for an odd one.
int parity(std::span<const int> order);

}  // namespace lacuna::detail
