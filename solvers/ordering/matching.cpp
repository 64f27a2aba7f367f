// An assignment problem with costs -log |a|, solved by shortest augmenting paths. Its dual variables are the scales.
#include "solvers/ordering/matching.hpp"

#include <algorithm>
#include <cmath>

#include "sparse/algebra/convert.hpp"

namespace lacuna::detail {
namespace {

constexpr double unreachable = INFINITY;

class Assignment {
 public:
  explicit Assignment(const Csr<double>& a)
      : costs_(map_values(a,
                          [](double value) {
                            return value != 0 && std::isfinite(value) ? -std::log2(std::abs(value)) : unreachable;
                          })),
        size_(a.rows()),
        row_of_(size_, -1),
        column_of_(size_, -1),
        u_(size_, unreachable),
        v_(size_, unreachable),
        distance_(size_, unreachable),
        reached_from_(size_),
        settled_(size_) {}

  Matching solve() && {
    start_duals();
    for (int row = 0; row < size_; ++row) match_if_tight(row, [&](int column) { return column == row; });
    for (int row = 0; row < size_; ++row) match_if_tight(row, [](int /*column*/) { return true; });
    bool is_complete = true;
    for (int row = 0; row < size_; ++row) {
      if (column_of_[row] < 0) is_complete &= augment(row);
    }
    for (int row = 0, column = 0; row < size_; ++row) {
      if (column_of_[row] >= 0) continue;
      while (row_of_[column] >= 0) ++column;
      row_of_[column] = row;
    }
    return {std::move(row_of_), is_complete, std::move(u_), std::move(v_)};
  }

 private:
  using Candidate = std::pair<double, int>;

  template <class Visit>
  void for_each_edge(int row, const Visit& visit) const {
    for (const std::int64_t slot : costs_.pattern->slots(row)) {
      if (costs_.values[slot] != unreachable) visit(costs_.pattern->indices()[slot], costs_.values[slot]);
    }
  }

  /// Never negative, and zero on the matching.
  [[nodiscard]] double slack(int row, int column, double cost) const {
    return std::max(cost - v_[column] - u_[row], 0.0);
  }

  void start_duals() {
    for (int row = 0; row < size_; ++row) {
      for_each_edge(row, [&](int column, double cost) { v_[column] = std::min(v_[column], cost); });
    }
    for (int row = 0; row < size_; ++row) {
      for_each_edge(row, [&](int column, double cost) { u_[row] = std::min(u_[row], cost - v_[column]); });
    }
  }

  template <class Allowed>
  void match_if_tight(int row, const Allowed& allowed) {
    for_each_edge(row, [&](int column, double cost) {
      if (column_of_[row] >= 0 || row_of_[column] >= 0 || !allowed(column) || slack(row, column, cost) > 0) return;
      row_of_[column] = row;
      column_of_[row] = column;
    });
  }

  /// Dijkstra's search from a free row. Returns the nearest free column, or -1.
  int find_path(int start) {
    queue_.clear();
    const auto is_farther = [](const Candidate& a, const Candidate& b) { return a.first > b.first; };
    Candidate best{unreachable, -1};
    const auto relax = [&](int row, double so_far) {
      for_each_edge(row, [&](int column, double cost) {
        const double distance = so_far + slack(row, column, cost);
        if (settled_[column] || distance >= std::min(distance_[column], best.first)) return;
        if (distance_[column] == unreachable) touched_.push_back(column);
        distance_[column] = distance;
        reached_from_[column] = row;
        if (row_of_[column] < 0) {
          best = {distance, column};
        } else {
          queue_.emplace_back(distance, column);
          std::ranges::push_heap(queue_, is_farther);
        }
      });
    };
    relax(start, 0);
    while (!queue_.empty() && queue_.front().first < best.first) {
      const auto [distance, column] = queue_.front();
      std::ranges::pop_heap(queue_, is_farther);
      queue_.pop_back();
      if (settled_[column]) continue;
      settled_[column] = true;
      relax(row_of_[column], distance);
    }
    return best.second;
  }

  bool augment(int start) {
    touched_.clear();
    const int end = find_path(start);
    // No later path can leave the columns that a failed search reached, so they stay settled.
    if (end < 0) return false;
    const double length = distance_[end];
    u_[start] += length;
    for (const int column : touched_) {
      if (settled_[column]) {
        v_[column] -= length - distance_[column];
        u_[row_of_[column]] += length - distance_[column];
      }
      settled_[column] = false;
      distance_[column] = unreachable;
    }
    for (int column = end; column >= 0;) {
      const int row = row_of_[column] = reached_from_[column];
      column = std::exchange(column_of_[row], column);
    }
    return true;
  }

  Csr<double> costs_;
  int size_;
  std::vector<int> row_of_;
  std::vector<int> column_of_;
  std::vector<double> u_;  // of rows
  std::vector<double> v_;  // of columns
  std::vector<double> distance_;
  std::vector<int> reached_from_;
  std::vector<std::uint8_t> settled_;
  std::vector<Candidate> queue_;
  std::vector<int> touched_;
};

}  // namespace

Matching match_largest_product(const Csr<double>& a) { return Assignment(a).solve(); }

}  // namespace lacuna::detail
