#pragma once

#include <algorithm>
#include <memory>
#include <ranges>
#include <span>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// Which positions of a matrix are stored, in compressed rows with rising indices. A filled pattern never changes, so
/// matrices share it, and two matrices that share one are known to match without a comparison.
class Pattern {
 public:
  /// A pattern is made in three steps: `set_length` for each row, `allocate`, and writing each `mutable_row`.
  Pattern(ContextState& context, int rows, int columns);
  void set_length(int row, std::int64_t length) { offsets_[row + 1] = length; }
  void allocate(ContextState& context);
  [[nodiscard]] int* mutable_row(int row) { return storage_.data() + offsets_[row]; }

  /// In place of the last two steps: takes indices that are written already, or uses the caller's.
  void adopt(Buffer<int> indices);
  void borrow(const int* indices);
  [[nodiscard]] bool is_borrowed() const { return indices_ != storage_.data(); }

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::int64_t size() const { return offsets_[rows_]; }
  [[nodiscard]] const std::int64_t* offsets() const { return offsets_.data(); }
  [[nodiscard]] const int* indices() const { return indices_; }

  [[nodiscard]] std::span<const int> row(int row) const {
    return {indices_ + offsets_[row], indices_ + offsets_[row + 1]};
  }

  /// The slots of a row. A slot is a place in the indices, and so in the values.
  [[nodiscard]] auto slots(int row) const { return std::views::iota(offsets_[row], offsets_[row + 1]); }

  /// The first slot of `row` whose index is at least `column`, or the row's end.
  [[nodiscard]] std::int64_t lower_bound(int row, int column) const {
    // No branch depends on the indices, so the processor can overlap one search with the next.
    std::int64_t slot = offsets_[row];
    std::int64_t length = offsets_[row + 1] - slot;
    if (length == 0) return slot;
    while (length > 1) {
      const std::int64_t half = length / 2;
      slot += indices_[slot + half - 1] < column ? half : 0;
      length -= half;
    }
    return slot + static_cast<int>(indices_[slot] < column);
  }

  /// The slot of a position, or -1.
  [[nodiscard]] std::int64_t find(int row, int column) const {
    const std::int64_t slot = lower_bound(row, column);
    return slot < offsets_[row + 1] && indices_[slot] == column ? slot : -1;
  }

  /// How many rows are worth a task, for work that is linear in the entries.
  [[nodiscard]] std::int64_t grain() const;

  bool operator==(const Pattern& other) const;

 private:
  int rows_;
  int columns_;
  Buffer<std::int64_t> offsets_;
  Buffer<int> storage_;
  const int* indices_ = nullptr;
};

/// Calls `body(row)` for each row of `pattern`, in parallel.
template <class Body>
void for_each_row(ContextState& context, const Pattern& pattern, const Body& body) {
  context.parallel_for(pattern.rows(), pattern.grain(), [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<int>(begin); row < end; ++row) body(row);
  });
}

/// Calls `body(row, slot)` for each entry. A column belongs to one thread, which meets its entries from the top down.
template <class Body>
void for_each_entry_by_column(ContextState& context, const Pattern& pattern, const Body& body) {
  const std::int64_t parts = std::min<std::int64_t>(context.threads(), divide_up(pattern.rows(), pattern.grain()));
  context.parallel_for(parts, 1, [&](std::int64_t first_part, std::int64_t end_part) {
    const auto first = static_cast<int>(pattern.columns() * first_part / parts);
    const auto end = static_cast<int>(pattern.columns() * end_part / parts);
    for (int row = 0; row < pattern.rows(); ++row) {
      const std::span<const int> columns = pattern.row(row);
      if (columns.empty() || columns.back() < first || columns.front() >= end) continue;
      const std::int64_t begin = columns.front() >= first ? pattern.offsets()[row] : pattern.lower_bound(row, first);
      const std::int64_t stop = columns.back() < end ? pattern.offsets()[row + 1] : pattern.lower_bound(row, end);
      for (std::int64_t slot = begin; slot < stop; ++slot) body(row, slot);
    }
  });
}

/// The pattern whose row i holds what `list(i, emit)` passes to `emit`, in rising order. Each row is listed twice.
template <class List>
std::shared_ptr<Pattern> make_pattern(ContextState& context, int rows, int columns, const List& list) {
  constexpr int grain = 1024;
  auto pattern = std::make_shared<Pattern>(context, rows, columns);
  context.parallel_for(rows, grain, [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      std::int64_t length = 0;
      list(row, [&](int /*column*/) { ++length; });
      pattern->set_length(row, length);
    }
  });
  pattern->allocate(context);
  for_each_row(context, *pattern, [&](int row) {
    int* next = pattern->mutable_row(row);
    list(row, [&](int column) { *next++ = column; });
  });
  return pattern;
}

/// Calls `visit(column, i, j)` for each column in either list, in rising order. i and j are its places, or -1.
template <class Visit>
void merge_rows(std::span<const int> a, std::span<const int> b, const Visit& visit) {
  int i = 0;
  int j = 0;
  while (i < std::ssize(a) || j < std::ssize(b)) {
    const bool in_a = j == std::ssize(b) || (i < std::ssize(a) && a[i] <= b[j]);
    const bool in_b = i == std::ssize(a) || (j < std::ssize(b) && b[j] <= a[i]);
    visit(in_a ? a[i] : b[j], in_a ? i : -1, in_b ? j : -1);
    i += static_cast<int>(in_a);
    j += static_cast<int>(in_b);
  }
}

}  // namespace lacuna::detail
