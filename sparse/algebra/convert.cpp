#include "sparse/algebra/convert.hpp"

#include <atomic>
#include <climits>

namespace lacuna::detail {
namespace {

template <class T>
Csr<T> split_blocks(const Csr<T>& a) {
  const auto pattern = pattern_of_numbers(a);
  auto result = Csr<T>::allocate(a.context, pattern, 1);
  for_each_row(*a.context, *pattern, [&](int row) {
    T* next = result.at(pattern->offsets()[row]);
    a.for_each_in_row(row, [&](int /*column*/, T value) { *next++ = value; });
  });
  return result;
}

/// Passes to `emit` the columns of the blocks that the rows from `first_row` on have entries in.
template <class Emit>
void list_blocks(const Pattern& pattern, int first_row, int block, const Emit& emit) {
  std::array<std::span<const int>, 6> rest;
  for (int i = 0; i < block; ++i) rest[i] = pattern.row(first_row + i);
  for (int end = 0;;) {
    int least = INT_MAX;
    for (std::span<const int>& row : rest) {
      while (!row.empty() && row.front() < end) row = row.subspan(1);
      if (!row.empty()) least = std::min(least, row.front());
    }
    if (least == INT_MAX) return;
    emit(least / block);
    end = (least / block + 1) * block;
  }
}

template <class T>
Csr<T> join_blocks(const Csr<T>& a, int block) {
  const auto pattern = make_pattern(*a.context, a.rows() / block, a.columns() / block, [&](int row, const auto& emit) {
    list_blocks(*a.pattern, row * block, block, emit);
  });
  auto result = Csr<T>::allocate(a.context, pattern, block, Contents::zeros);
  for_each_row(*a.context, *a.pattern, [&](int row) {
    a.for_each_in_row(row, [&](int column, T value) { *result.find(row, column) = value; });
  });
  return result;
}

}  // namespace

template <class T>
Csr<T> with_block(const Csr<T>& a, int block) {
  if (block == a.block) return a.is_borrowed() ? copy_values(a) : a;
  if (block == 1) return split_blocks(a);
  return join_blocks(a.block == 1 ? a : split_blocks(a), block);
}

template <class T>
std::optional<Csr<T>> on_pattern(const Csr<T>& a, const std::shared_ptr<const Pattern>& pattern) {
  if (*a.pattern == *pattern) return with_block(Csr<T>{a.context, pattern, a.block, a.values}, a.block);
  if (a.pattern->size() >= pattern->size()) return std::nullopt;
  const auto result = Csr<T>::allocate(a.context, pattern, a.block, Contents::zeros);
  std::atomic<bool> inside = true;
  for_each_row(*a.context, *pattern, [&](int row) {
    merge_rows(a.pattern->row(row), pattern->row(row), [&](int /*column*/, int from, int to) {
      if (to < 0) {
        inside = false;
      } else if (from >= 0) {
        std::copy_n(a.at(a.pattern->offsets()[row] + from), a.area(), result.at(pattern->offsets()[row] + to));
      }
    });
  });
  return inside ? std::optional(result) : std::nullopt;
}

template Csr<float> with_block(const Csr<float>&, int);
template Csr<double> with_block(const Csr<double>&, int);
template std::optional<Csr<float>> on_pattern(const Csr<float>&, const std::shared_ptr<const Pattern>&);
template std::optional<Csr<double>> on_pattern(const Csr<double>&, const std::shared_ptr<const Pattern>&);

}  // namespace lacuna::detail
