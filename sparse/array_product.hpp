#pragma once

#include "sparse/algebra/algebra.hpp"
#include "sparse/array_columns.hpp"
#include "sparse/gpu/algebra.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {

/// Multiplies the mapping's vectors by the matrix or its transpose, on the context's device. Nothing is recorded.
template <class T>
ArrayHandle multiply(const MatrixState<T>& a, Side side, ArrayMapping<T>& mapping) {
  if (!a.has_gpu()) return mapping.on_host([&](auto in, auto out) { multiply(a.host(), side, in, out); });
  const GpuCsr matrix = a.device(side);
  return mapping.on_gpu([&](const T* in, T* out) { multiply(matrix, in, out); });
}

}  // namespace lacuna::detail
