#include "sparse/gpu/borrow.hpp"
#include "sparse/gpu/maximum.cuh"
#include "sparse/gpu/view.cuh"

namespace lacuna::detail {

extern "C" __global__ void copy_offsets(const CopyOffsets job) {
  const auto given = [&](std::int64_t row) -> std::int64_t {
    if (job.bytes == sizeof(int)) return static_cast<const int*>(job.source)[row];
    return static_cast<const std::int64_t*>(job.source)[row];
  };
  Maximum faulty;
  for (const std::int64_t row : each_index(job.rows + std::int64_t{1})) {
    const std::int64_t offset = given(row);
    const bool follows = row == 0 ? offset == 0 : offset >= given(row - 1);
    if (!follows || (row == job.rows && offset != job.size)) faulty.flag(row);
    job.offsets[row] = static_cast<int>(offset);
  }
  faulty.publish(job.faulty);
}

extern "C" __global__ void check_indices(const CheckIndices job) {
  const PatternView& pattern = job.pattern;
  Maximum faulty;
  for (const int slot : each_index(pattern.size)) {
    const int row = row_of(pattern, slot);
    const int before = slot == pattern.offsets[row] ? -1 : pattern.indices[slot - 1];
    if (pattern.indices[slot] <= before || pattern.indices[slot] >= pattern.columns) faulty.flag(row);
  }
  faulty.publish(job.faulty);
}

}  // namespace lacuna::detail
