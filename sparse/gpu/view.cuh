// Finding one's way in a matrix on the GPU. Most routines give each stored number a thread, which balances rows of any
// length, and search for the rest. The threads of a warp take nearly the same path, so a search is mostly broadcasts.
#pragma once

#include "core/gpu/routine.cuh"
#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// Calls `visit(T{})` with `float` or `double`.
template <class Visit>
__device__ void with_real(ScalarType type, Visit visit) {
  type == ScalarType::f32 ? visit(float{}) : visit(double{});
}

/// The first place in [begin, end) whose number is at least `wanted`, or `end`.
template <class Number, class Index>
__device__ Index lower_bound(const Number* sorted, Index begin, Index end, Number wanted) {
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (sorted[middle] < wanted) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

__device__ inline int row_of(const PatternView& pattern, int slot) {
  return lower_bound(pattern.offsets + 1, 0, pattern.rows, slot + 1);
}

/// The slot of a position, or -1.
__device__ inline int find(const PatternView& pattern, int row, int column) {
  const int end = pattern.offsets[row + 1];
  const int slot = lower_bound(pattern.indices, pattern.offsets[row], end, column);
  return slot < end && pattern.indices[slot] == column ? slot : -1;
}

/// Where a stored number is.
struct Place {
  __device__ Place(const MatrixView& a, std::int64_t number)
      : slot(static_cast<int>(number) / a.area()),
        i(static_cast<int>(number) % a.block),
        j(static_cast<int>(number) / a.block % a.block),
        block_row(row_of(a.pattern, slot)),
        block_column(a.pattern.indices[slot]),
        row(block_row * a.block + i),
        column(block_column * a.block + j) {}

  int slot;
  int i;  ///< Within its block, as is the next.
  int j;
  int block_row;
  int block_column;
  int row;
  int column;
};

/// The number at row i and column j of the block in a slot.
template <class T>
__device__ T& at(const MatrixView& a, int slot, int i, int j) {
  return a.numbers<T>()[(slot * a.block + j) * a.block + i];
}

/// Zero where nothing is stored.
template <class T>
__device__ T coeff(const MatrixView& a, int row, int column) {
  const int slot = find(a.pattern, row / a.block, column / a.block);
  return slot < 0 ? T{0} : at<T>(a, slot, row % a.block, column % a.block);
}

/// Calls `visit(column, value)` for each number stored in a row, from left to right.
template <class T, class Visit>
__device__ void for_each_in_row(const MatrixView& a, int row, Visit visit) {
  const int end = a.pattern.offsets[row / a.block + 1];
  for (int slot = a.pattern.offsets[row / a.block]; slot < end; ++slot) {
    for (int j = 0; j < a.block; ++j) visit(a.pattern.indices[slot] * a.block + j, at<T>(a, slot, row % a.block, j));
  }
}

}  // namespace lacuna::detail
