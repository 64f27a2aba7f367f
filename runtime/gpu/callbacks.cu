// The functions that a kernel can call on a GPU. Their PTX goes in front of the kernel's own.

#include "runtime/module/gpu_records.hpp"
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

}  // namespace lacuna::detail
