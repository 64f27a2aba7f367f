#pragma once

#include <algorithm>

#include "solvers/direct/simplicial/lu_columns.hpp"
#include "solvers/direct/simplicial/step_lists.hpp"

namespace lacuna::detail {

/// Finds the pattern of each column of L and U, as the pivots are chosen. It is what the column's entries reach in the
/// graph of L (Gilbert and Peierls, 1988), from which redundant edges are pruned (Eisenstat and Liu, 1993).
template <class T>
class LuPatternSearch {
 public:
  LuPatternSearch(LuColumns<T>& factor, std::shared_ptr<MemoryBudget> memory, int size)
      : factor_(factor),
        memory_(std::move(memory)),
        step_of_row_(size, -1),
        last_seen_(size, -1),
        pruned_ends_(size, -1),
        diagonal_rows_(identity_order(size)),
        diagonal_columns_(diagonal_rows_) {}

  /// The row that column k takes as its pivot if it can.
  [[nodiscard]] int diagonal_row(int k) const { return diagonal_rows_[k]; }
  /// The products that the columns so far take.
  [[nodiscard]] double products() const { return products_; }

  /// Writes the rows of column k. Any of those from its `pivot` on may become the pivot.
  void list_column(int k, std::span<const OrderedEntry> entries, int block_begin) {
    for (std::vector<int>* list : {&above_, &steps_, &candidates_}) list->clear();
    for (const OrderedEntry& entry : entries) {
      if (entry.position < block_begin) {
        above_.push_back(entry.position);
      } else {
        reach(entry.position, k);
      }
    }
    for (std::size_t next = 0; next < steps_.size();) {
      const int step = steps_[next++];
      const Range lower = factor_.lower(step);
      const int end = pruned_ends_[step] < 0 ? lower.end : pruned_ends_[step];
      for (int p = lower.begin; p < end; ++p) reach(factor_.rows[p], k);
      products_ += lower.size();
    }
    std::ranges::sort(steps_);

    auto& column = factor_.columns[k];
    column.upper = column.begin + static_cast<int>(above_.size());
    column.pivot = column.upper + static_cast<int>(steps_.size());
    reserve(factor_.columns[k + 1].begin = column.pivot + static_cast<int>(candidates_.size()), column.begin);
    std::ranges::copy(above_, factor_.rows.data() + column.begin);
    std::ranges::transform(steps_, factor_.rows.data() + column.upper,
                           [&](int step) { return factor_.pivot_row(step); });
    std::ranges::copy(candidates_, factor_.rows.data() + column.pivot);
  }

  /// Call this once column k is finished.
  void note_pivot(int k) {
    const int row = factor_.pivot_row(k);
    step_of_row_[row] = k;
    // The column that has lost its diagonal gets the row that was passed over.
    const int loser = diagonal_columns_[row];
    diagonal_rows_[loser] = diagonal_rows_[k];
    diagonal_columns_[diagonal_rows_[loser]] = loser;
    for (const int step : steps_) {
      if (pruned_ends_[step] < 0) prune(step, row);
    }
  }

 private:
  void reach(int row, int k) {
    if (std::exchange(last_seen_[row], k) == k) return;
    if (step_of_row_[row] < 0) {
      candidates_.push_back(row);
    } else {
      steps_.push_back(step_of_row_[row]);
    }
  }

  /// If a column of L has the new pivot's row, its later rows can all be reached through that one.
  void prune(int step, int pivot_row) {
    const Range lower = factor_.lower(step);
    int* rows = factor_.rows.data();
    if (std::find(rows + lower.begin, rows + lower.end, pivot_row) == rows + lower.end) return;
    int kept = lower.begin;
    for (int p = lower.begin; p < lower.end; ++p) {
      if (step_of_row_[rows[p]] < 0) continue;
      std::swap(rows[p], rows[kept]);
      std::swap(factor_.values[p], factor_.values[kept++]);
    }
    pruned_ends_[step] = kept;
  }

  void reserve(std::int64_t size, int used) {
    const auto grow = [&]<class Item>(Buffer<Item>& buffer) {
      if (buffer.size() >= size) return;
      Buffer<Item> larger(memory_, size + size / 2, "the factor");
      std::copy_n(buffer.data(), used, larger.data());
      buffer = std::move(larger);
    };
    grow(factor_.rows);
    grow(factor_.values);
  }

  LuColumns<T>& factor_;
  std::shared_ptr<MemoryBudget> memory_;
  std::vector<int> step_of_row_;  // -1 until the row is a pivot
  std::vector<int> last_seen_;
  std::vector<int> pruned_ends_;  // for each step; -1 until it is pruned
  std::vector<int> diagonal_rows_;
  std::vector<int> diagonal_columns_;
  double products_ = 0;
  // The parts of the current column.
  std::vector<int> above_;
  std::vector<int> steps_;
  std::vector<int> candidates_;
};

}  // namespace lacuna::detail
