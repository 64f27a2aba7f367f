#pragma once

#include "sparse/csr.hpp"
#include "sparse/reduce.hpp"

namespace lacuna::detail {

/// A matrix over the caller's indices and values. Throws UsageError unless they are well-formed compressed rows.
template <class T, class Offset>
Csr<T> borrow(const std::shared_ptr<ContextState>& context, int rows, int columns, std::span<const Offset> offsets,
              std::span<const int> indices, std::span<const T> values, int block) {
  require_shape(rows, columns, block);
  rows /= block;
  columns /= block;
  if (std::ssize(offsets) - 1 != rows) fail("{} rows need {} offsets, not {}", rows, rows + 1L, offsets.size());
  if (offsets.front() != 0 || offsets.back() != std::ssize(indices) || !std::ranges::is_sorted(offsets)) {
    fail("the row offsets must rise from 0 to the number of column indices, which is {}", indices.size());
  }
  if (values.size() != indices.size() * block * block) {
    fail("{} column indices need {} values, not {}", indices.size(), indices.size() * block * block, values.size());
  }

  auto pattern = std::make_shared<Pattern>(*context, rows, columns);
  for (int row = 0; row < rows; ++row) pattern->set_length(row, offsets[row + 1] - offsets[row]);
  pattern->borrow(indices.data());
  const std::int64_t bad_row = find_first(*context, rows, pattern->grain(), [&](std::int64_t row) {
    const std::span<const int> list = pattern->row(static_cast<int>(row));
    return !list.empty() && (list.front() < 0 || list.back() >= columns ||
                             std::ranges::adjacent_find(list, std::greater_equal()) != list.end());
  });
  if (bad_row < rows) {
    fail("the column indices of row {} must rise and lie in [0, {}); from_triplets takes any order", bad_row, columns);
  }
  return {context, std::move(pattern), block, {std::shared_ptr<void>(), const_cast<T*>(values.data())}};
}

}  // namespace lacuna::detail
