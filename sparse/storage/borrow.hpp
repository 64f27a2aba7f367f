#pragma once

#include "core/gpu/host_access.hpp"
#include "sparse/storage/csr.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {

inline void require_matching_sizes(int rows, int columns, std::size_t offsets, std::size_t indices, std::size_t values,
                                   int block) {
  require_shape(rows, columns, block);
  const std::size_t block_rows = rows / block;
  if (offsets != block_rows + 1) fail("{} rows need {} offsets, not {}", block_rows, block_rows + 1, offsets);
  if (values != indices * block * block) {
    fail("{} column indices need {} values, not {}", indices, indices * block * block, values);
  }
}

template <class T>
void require_on_host(std::span<const T> memory, std::string_view name) {
  const std::string objection = memory.empty() ? "" : objection_on_host(memory.data());
  if (!objection.empty()) fail("cannot borrow the {} of a matrix: {}", name, objection);
}

[[noreturn]] inline void fail_on_offsets(std::size_t indices) {
  fail("the row offsets must rise from 0 to the number of column indices, which is {}", indices);
}

[[noreturn]] inline void fail_on_indices(std::int64_t row, int columns) {
  fail("the column indices of row {} must rise and lie in [0, {}); from_triplets takes any order", row, columns);
}

/// A matrix over the caller's indices and values. Throws UsageError unless they are well-formed compressed rows.
template <class T, class Offset>
Csr<T> borrow(const std::shared_ptr<ContextState>& context, int rows, int columns, std::span<const Offset> offsets,
              std::span<const int> indices, std::span<const T> values, int block) {
  require_matching_sizes(rows, columns, offsets.size(), indices.size(), values.size(), block);
  require_on_host(offsets, "row offsets");
  require_on_host(indices, "column indices");
  require_on_host(values, "values");
  if (offsets.front() != 0 || offsets.back() != std::ssize(indices) || !std::ranges::is_sorted(offsets)) {
    fail_on_offsets(indices.size());
  }
  rows /= block;
  columns /= block;
  auto pattern = std::make_shared<Pattern>(*context, rows, columns);
  for (int row = 0; row < rows; ++row) pattern->set_length(row, offsets[row + 1] - offsets[row]);
  pattern->borrow(indices.data());
  const std::int64_t bad_row = find_first(*context, rows, pattern->grain(), [&](std::int64_t row) {
    const std::span<const int> list = pattern->row(static_cast<int>(row));
    return !list.empty() && (list.front() < 0 || list.back() >= columns ||
                             std::ranges::adjacent_find(list, std::greater_equal()) != list.end());
  });
  if (bad_row < rows) fail_on_indices(bad_row, columns);
  return {context, std::move(pattern), block, {std::shared_ptr<void>(), const_cast<T*>(values.data())}};
}

}  // namespace lacuna::detail
