// The arguments of the routines of eliminate.cu.
#pragma once

#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// For each fixed unknown: marks it with one more than its last index in the list, writes its row of blocks, and flags
/// it if its diagonal entry is not stored.
struct MarkFixed {
  MatrixView a;
  const int* fixed;
  std::int64_t count;
  unsigned long long* marks;
  int* block_rows;
  std::uint64_t* missing;
};

/// Eliminates the marked unknowns from `a`, in place, and from `b` unless that is null.
struct EliminateMarked {
  MatrixView a;
  const unsigned long long* marks;
  const void* values;
  void* b;
};

}  // namespace lacuna::detail
