#pragma once

#include <vector>

#include "core/memory.hpp"
#include "core/platform/processor.hpp"
#include "solvers/direct/dense/tasks.hpp"
#include "solvers/direct/dense/trapezoid.hpp"

namespace lacuna::detail {

/// Adds the columns that a child passes up into its parent's front.
class ExtendAdd {
 public:
  /// Starts a child. Its rows are then given in order, by where each is in the parent.
  void clear() {
    rows_.clear();
    run_ends_.clear();
  }
  void push_back(int row) { rows_.push_back(row); }

  [[nodiscard]] int size() const { return static_cast<int>(rows_.size()); }

  /// How many of the child's rows come before `row` of the parent.
  [[nodiscard]] int count_before(int row) const {
    return static_cast<int>(std::ranges::lower_bound(rows_, row) - rows_.begin());
  }

  /// Adds `columns` of the child, counted among all that it passes up. `source` holds its last rows, and `target`
  /// holds the parent's rows from `first_row` on.
  template <class T>
  void add(Trapezoid<T> source, Range columns, Trapezoid<T> target, int first_row) {
    constexpr int columns_a_task = 64;
    if (columns.size() <= 0) return;
    if (size() >= least_for_runs && run_ends_.empty()) find_runs();
    const int skipped = size() - source.rows;
    const double cycles = 1.0 * columns.size() * (size() - columns.begin);
    share_if_large(static_cast<int>(divide_up(columns.size(), columns_a_task)), cycles, [&](int task) {
      const int begin = columns.begin + task * columns_a_task;
      const auto add_columns = [&] {
        for (int j = begin; j < std::min(begin + columns_a_task, columns.end); ++j) {
          add_column(source.diagonal(j - skipped), j, target.diagonal(rows_[j] - first_row));
        }
      };
      has_long_runs() ? run_widely(add_columns) : add_columns();
    });
  }

 private:
  static constexpr int least_for_runs = 32;
  static constexpr int least_mean_run = 12;

  [[nodiscard]] bool has_long_runs() const { return !run_ends_.empty() && has_long_runs_; }

  /// Rows that are consecutive in the parent too can be added as vectors.
  void find_runs() {
    run_ends_.resize(size());
    int runs = 1;
    run_ends_.back() = size();
    for (int i = size() - 2; i >= 0; --i) {
      const bool continues = rows_[i] + 1 == rows_[i + 1];
      run_ends_[i] = continues ? run_ends_[i + 1] : i + 1;
      runs += static_cast<int>(!continues);
    }
    has_long_runs_ = runs * least_mean_run <= size();
  }

  /// Both pointers are at the diagonal.
  template <class T>
  void add_column(const T* __restrict source, int j, T* __restrict target) const {
    const int* rows = rows_.data() + j;
    const int count = size() - j;
    const std::int64_t top = rows[0];
    if (!has_long_runs()) {
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) target[rows[i] - top] += source[i];
      return;
    }
    for (int i = 0; i < count;) {
      T* run = target + (rows[i] - top - i);
      for (const int end = run_ends_[j + i] - j; i < end; ++i) run[i] += source[i];
    }
  }

  std::vector<int> rows_;
  std::vector<int> run_ends_;
  bool has_long_runs_ = false;
};

}  // namespace lacuna::detail
