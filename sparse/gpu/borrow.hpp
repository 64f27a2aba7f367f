// The arguments of the routines of borrow.cu.
#pragma once

#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// Copies offsets of 4 or 8 bytes. They must rise from 0 to `size`, and any that does not is flagged.
struct CopyOffsets {
  const void* source;
  int bytes;
  int rows;
  int size;
  int* offsets;
  std::uint64_t* faulty;
};

/// Flags the rows whose indices do not rise or lie outside the pattern.
struct CheckIndices {
  PatternView pattern;
  std::uint64_t* faulty;
};

}  // namespace lacuna::detail
