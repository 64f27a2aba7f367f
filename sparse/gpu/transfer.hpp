// Matrices and vectors between the host and the GPU.
#pragma once

#include "sparse/gpu/gpu_csr.hpp"
#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

std::shared_ptr<const GpuPattern> upload_pattern(const ContextState& context, const Pattern& pattern);
std::shared_ptr<const Pattern> download_pattern(ContextState& context, const GpuPattern& pattern);

/// `pattern` is the GPU's copy of the pattern of `a`.
template <class T>
GpuCsr upload(const Csr<T>& a, std::shared_ptr<const GpuPattern> pattern) {
  GpuCsr result = GpuCsr{a.context, std::move(pattern), a.block, scalar_type_of<T>()}.with_new_values();
  result.gpu().upload(result.values.get(), a.values.get(), a.size() * sizeof(T));
  return result;
}

template <class T>
GpuCsr upload(const Csr<T>& a) {
  return upload(a, upload_pattern(*a.context, *a.pattern));
}

/// Calls `map(column of x, column of y)` on the GPU for each of the host's columns.
template <class T, class Map>
void map_columns_on_gpu(const ContextState& context, Columns<const T> x, Columns<T> y, const Map& map) {
  const GpuBuffer<T> in(context, x.rows, "a vector");
  const GpuBuffer<T> out(context, y.rows, "a vector");
  for (std::int64_t k = 0; k < x.count; ++k) {
    in.upload({x[k], x[k] + x.rows});
    map(in.data(), out.data());
    out.download({y[k], y[k] + y.rows});
  }
}

}  // namespace lacuna::detail
