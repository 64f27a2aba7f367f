#include "sparse/gpu/assemble.hpp"
#include "sparse/gpu/maximum.cuh"
#include "sparse/gpu/view.cuh"

namespace lacuna::detail {
namespace {

struct Position {
  __device__ Position(const EntryView& entries, std::int64_t entry)
      : row(*reinterpret_cast<const int*>(entries.rows + entry * entries.index_stride)),
        column(*reinterpret_cast<const int*>(entries.columns + entry * entries.index_stride)) {}

  [[nodiscard]] __device__ bool is_inside(int rows, int columns) const {
    return row >= 0 && row < rows && column >= 0 && column < columns;
  }

  [[nodiscard]] __device__ bool is_at(const PatternView& pattern, int slot) const {
    return is_inside(pattern.rows, pattern.columns) && pattern.indices[slot] == column &&
           pattern.offsets[row] <= slot && slot < pattern.offsets[row + 1];
  }

  int row;
  int column;
};

}  // namespace

extern "C" __global__ void key_by_position(const KeyByPosition job) {
  Maximum outside;
  for (const std::int64_t entry : each_index(job.entries.count)) {
    const Position position(job.entries, entry);
    const bool is_inside = position.is_inside(job.rows, job.columns);
    if (!is_inside) outside.flag(entry);
    job.keys[entry] = is_inside ? std::int64_t{position.row} << job.column_bits | position.column : 0;
  }
  outside.publish(job.outside);
}

extern "C" __global__ void key_by_slot(const KeyBySlot job) {
  Maximum outside;
  for (const std::int64_t entry : each_index(job.entries.count)) {
    const Position position(job.entries, entry);
    const bool is_inside = position.is_inside(job.pattern.rows, job.pattern.columns);
    const int slot = is_inside ? find(job.pattern, position.row, position.column) : -1;
    if (slot < 0) outside.flag(entry);
    job.keys[entry] = slot;
  }
  outside.publish(job.outside);
}

extern "C" __global__ void mark_firsts(const MarkFirsts job) {
  for (const std::int64_t k : each_index(job.count)) job.marks[k] = k == 0 || job.keys[k] != job.keys[k - 1];
}

extern "C" __global__ void list_slots(const ListSlots job) {
  for (const std::int64_t k : each_index(job.count + 1)) {
    const std::int64_t slot = job.slots[k];
    if (k < job.count && job.slots[k + 1] == slot) continue;
    job.starts[slot] = k;
    if (k < job.count) job.indices[slot] = job.keys[k] & ((std::uint64_t{1} << job.column_bits) - 1);
  }
  for (const std::int64_t row : each_index(job.rows + std::int64_t{1})) {
    const std::uint64_t least_key = row << job.column_bits;
    job.offsets[row] = job.slots[lower_bound(job.keys, std::int64_t{0}, job.count, least_key)];
  }
}

extern "C" __global__ void find_starts(const FindStarts job) {
  for (const std::uint64_t slot : each_index(job.slots + std::int64_t{1})) {
    job.starts[slot] = lower_bound(job.keys, std::int64_t{0}, job.count, slot);
  }
}

/// One thread adds all the entries of a number, in their order, which gives the bits that the CPU does.
extern "C" __global__ void sum_entries(const SumEntries job) {
  Maximum misplaced;
  with_real(job.sum.type, [&]<class T>(T) {
    for (const int number : each_index(job.sum.size())) {
      const int slot = number / job.sum.area();
      const int component = number % job.sum.area();
      const bool checks = job.misplaced != nullptr && component == 0;
      T sum = 0;
      for (std::uint32_t k = job.starts[slot], end = job.starts[slot + 1]; k < end; ++k) {
        const std::int64_t entry = job.order[k];
        sum += reinterpret_cast<const T*>(job.entries.values + entry * job.entries.value_stride)[component];
        if (checks && !Position(job.entries, entry).is_at(job.sum.pattern, slot)) misplaced.flag(entry);
      }
      job.sum.numbers<T>()[number] = sum;
    }
  });
  if (job.misplaced != nullptr) misplaced.publish(job.misplaced);
}

}  // namespace lacuna::detail
