// The arguments of the routines of convert.cu.
#pragma once

#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// numbers[k] = k.
struct Enumerate {
  int* numbers;
  int count;
};

/// Fills each slot k of `result` with the transpose of the block of `a` in slot `sources[k]`.
struct MirrorBlocks {
  MatrixView a;
  const int* sources;
  MatrixView result;
};

/// Writes `a` in single numbers.
struct SplitBlocks {
  MatrixView a;
  int* offsets;
  int* indices;
  void* values;
};

/// Writes the position of the block of size `block` that each slot of `a` lies in.
struct ListBlocks {
  PatternView a;
  int block;
  int* rows;
  int* columns;
};

/// Copies the single numbers of `a` to their places among the blocks of `result`.
struct JoinBlocks {
  MatrixView a;
  MatrixView result;
};

}  // namespace lacuna::detail
