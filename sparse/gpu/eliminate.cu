#include "sparse/gpu/eliminate.hpp"
#include "sparse/gpu/maximum.cuh"
#include "sparse/gpu/view.cuh"

namespace lacuna::detail {

extern "C" __global__ void mark_fixed(const MarkFixed job) {
  Maximum missing;
  for (const std::int64_t k : each_index(job.count)) {
    const int block_row = job.fixed[k] / job.a.block;
    atomicMax(job.marks + job.fixed[k], k + 1);
    job.block_rows[k] = block_row;
    if (find(job.a.pattern, block_row, block_row) < 0) missing.flag(k);
  }
  missing.publish(job.missing);
}

extern "C" __global__ void eliminate_marked(const EliminateMarked job) {
  with_real(job.a.type, [&]<class T>(T) {
    const auto value_of = [&](int unknown) { return static_cast<const T*>(job.values)[job.marks[unknown] - 1]; };
    T* const b = static_cast<T*>(job.b);
    for (const int row : each_index(job.a.rows())) {
      const bool is_fixed = job.marks[row] != 0;
      for_each_in_row<T>(job.a, row, [&](int column, T& value) {
        const bool is_known = job.marks[column] != 0;
        if (is_known && b != nullptr) b[row] -= value * value_of(column);
        if (is_known || is_fixed) value = row == column ? 1 : 0;
      });
      if (is_fixed && b != nullptr) b[row] = value_of(row);
    }
  });
}

}  // namespace lacuna::detail
