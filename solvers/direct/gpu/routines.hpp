// The arguments of the routines of routines.cu. Each vector has `size` numbers.
#pragma once

#include "solvers/direct/pivot_row.hpp"
#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// To gather is target[i] = source[lines[i]], and to scatter is target[lines[i]] = source[i]. A negative line is
/// gathered as zero, and is not scattered.
struct Permute {
  int size;
  const int* lines;
  const double* source;
  double* target;
};

struct DivideByPivots {
  int size;
  const PivotRow* pivots;
  const double* source;
  double* target;
};

/// For the steps of refinement, as Vectors describes them. Each uses what it needs, and leaves a Size in `maxima`.
struct RefinementStep {
  int size = 0;
  const double* equation_scale = nullptr;
  const double* unknown_scale = nullptr;
  std::uint64_t* maxima = nullptr;
  const double* b = nullptr;
  const double* source = nullptr;
  double* x = nullptr;
  double* residual = nullptr;
  double factor = 1;
};

/// Writes the precise residual, and the scaled right-hand sides whose solutions are the two parts of a ForwardError.
struct FindErrorSources {
  MatrixView a;
  const double* b;
  const double* x;
  const double* noise;
  const double* equation_scale;
  double* residual;
  double* present;
  double* inherent;
};

struct Widen {
  int size;
  const float* source;
  double* target;
};

/// Also finds the largest magnitude of the source.
struct Narrow {
  int size;
  const double* source;
  float* target;
  std::uint64_t* maximum;
};

}  // namespace lacuna::detail
