// The functions that a kernel can call on a GPU. Their PTX goes in front of the kernel's own.

#include "runtime/module/gpu_records.hpp"
#include "runtime/module/long_sums.hpp"
#include "snode/gpu/activation.cuh"

namespace lacuna::detail {

extern "C" __device__ void lacuna_report_fault(GpuFault* fault, std::uint32_t* faults_raised, int kind, int resource,
                                               int location, int i, int j, int k, int l) {
  if (*static_cast<volatile std::uint32_t*>(&fault->raised) != 0 || atomicExch(&fault->raised, 1) != 0) return;
  fault->rank = atomicAdd(faults_raised, 1);
  fault->kind = kind;
  fault->resource = resource;
  fault->location = location;
  fault->coordinates[0] = i;
  fault->coordinates[1] = j;
  fault->coordinates[2] = k;
  fault->coordinates[3] = l;
}

extern "C" __device__ BlockNumber lacuna_activate_slot(void* allocator, BlockNumber* slot) {
  return activate_slot(allocator, slot);
}

extern "C" __device__ BlockNumber lacuna_activate_hashed(void* allocator, int i, int j, int k, int l) {
  return activate_hashed(allocator, i, j, k, l);
}

/// The threads of a warp that append to the same log share one atomic.
extern "C" __device__ unsigned long long lacuna_claim_entry(unsigned long long* count) {
  const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<unsigned long long>(count));
  const unsigned before = __popc(peers & ((1U << threadIdx.x % 32) - 1));
  const unsigned long long first = before == 0 ? atomicAdd(count, __popc(peers)) : 0;
  return __shfl_sync(peers, first, __ffs(peers) - 1) + before;
}

/// Looks at an addition of `term`. If no drain is due, the place is drained only if it holds more than a whole run of
/// such terms, and only into the first half of the room, since most such places get few additions.
///
/// Gives whether it drained. That depends on no address, so a loop on one thread has the same bits on each run.
extern "C" __device__ int lacuna_drain_sum(LongSum* entries, std::uint32_t* count, std::uint32_t size, float* place,
                                           float term, std::uint32_t is_due) {
  if (size == 0) return 0;
  const auto is_swamped = [&] {
    return term != 0 &&
           __builtin_fabsf(*static_cast<volatile float*>(place)) > additions_a_drain * __builtin_fabsf(term);
  };
  if (is_due == 0 && !is_swamped()) return 0;
  const std::uint32_t room = is_due != 0 ? size / 2 : size / 4;
  const auto wanted = reinterpret_cast<unsigned long long>(place);
  for (std::uint32_t slot = LongSum::hash(wanted);; ++slot) {
    LongSum& entry = entries[slot & (size - 1)];
    auto* const key = reinterpret_cast<unsigned long long*>(&entry.place);
    unsigned long long seen = *static_cast<volatile unsigned long long*>(key);
    if (seen == 0) {
      const bool has_room = atomicAdd(count, 1) < room;
      if (has_room) seen = atomicCAS(key, 0, wanted);
      if (!has_room || seen != 0) atomicSub(count, 1);
      if (!has_room) return 0;
    }
    if (seen != 0 && seen != wanted) continue;
    atomicAdd(&entry.sum, static_cast<double>(atomicExch(place, 0.0F)));
    return 1;
  }
}

}  // namespace lacuna::detail
