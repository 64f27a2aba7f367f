// The arguments of the routines of norms.cu.
#pragma once

#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// For the routines that reduce a matrix to one word of Maxima.
struct MatrixReduction {
  MatrixView a;
  std::uint64_t* maximum;
};

struct CopyDiagonal {
  MatrixView a;
  int size;
  void* diagonal;
};

/// Each thread block writes the sum of the squares of its numbers, taken in units of `unit`.
struct SumSquares {
  static constexpr int threads = 256;

  MatrixView a;
  double unit;
  double* sums;
};

}  // namespace lacuna::detail
