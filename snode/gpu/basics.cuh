// Ordered accesses, and the smallest steps in a pool.
#pragma once

#include "core/gpu/routine.cuh"
#include "snode/gpu/teams.hpp"
#include "snode/gpu/views.hpp"

namespace lacuna::detail {

__device__ inline std::uint32_t load_relaxed(const std::uint32_t* address) {
  std::uint32_t value;
  asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline std::uint64_t load_relaxed(const std::uint64_t* address) {
  std::uint64_t value;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline std::uint32_t load_acquire(const std::uint32_t* address) {
  std::uint32_t value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline void store_release(std::uint32_t* address, std::uint32_t value) {
  asm volatile("st.release.gpu.u32 [%0], %1;" : : "l"(address), "r"(value) : "memory");
}

/// Puts `value` in place of a 0, and returns whether there was one.
__device__ inline bool claim(std::uint32_t* address, std::uint32_t value) {
  std::uint32_t old;
  asm volatile("atom.acquire.gpu.cas.b32 %0, [%1], 0, %2;" : "=r"(old) : "l"(address), "r"(value) : "memory");
  return old == 0;
}

/// The type that CUDA's atomic functions take.
__device__ inline unsigned long long* atomic_word(std::uint64_t* word) {
  return reinterpret_cast<unsigned long long*>(word);
}

/// Calls `work(item, Team)` for this thread's share of the items.
template <class Work>
__device__ void for_each_item(Teams teams, Work work) {
  const int size = 1 << teams.shift;
  for (const std::int64_t thread : each_index(teams.threads())) {
    work(thread >> teams.shift, Team{static_cast<int>(thread & (size - 1)), size});
  }
}

/// The arrays' own `==` calls memcmp, which the GPU lacks.
__device__ inline bool same(const Cell& a, const Cell& b) {
  return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
}

/// A cell or a block as its chunk, and its index there among all of its kind.
struct ChunkPlace {
  std::byte* chunk;
  std::int64_t index;

  template <class T>
  [[nodiscard]] __device__ T* in(std::int64_t plane) const {
    return reinterpret_cast<T*>(chunk + plane) + index;
  }
  [[nodiscard]] __device__ std::byte* in(const PlaneView& plane) const {
    return chunk + plane.offset + index * plane.cells * plane.stride;
  }
  [[nodiscard]] __device__ ChunkPlace operator+(std::int64_t step) const { return {chunk, index + step}; }
};

__device__ inline ChunkPlace locate(const PoolView& pool, BlockNumber block) {
  return {pool.chunks[block >> pool.chunk_shift], block & ((1U << pool.chunk_shift) - 1)};
}

/// Gives a constant to the values or slots that `count` cells or blocks have in a plane.
__device__ inline void fill_plane(const PlaneView& plane, ChunkPlace first, std::int64_t count, Inactive fill,
                                  Team team) {
  std::byte* const values = first.in(plane);
  const std::int64_t stride = plane.stride;
  const std::int64_t end = count * plane.cells * stride;
  with_word_of(plane.bytes, [&]<class Word>(Word) {
    const auto value = static_cast<Word>(plane.constant(fill));
#pragma unroll 1
    for (std::int64_t at = team.rank * stride; at < end; at += team.size * stride) {
      *reinterpret_cast<Word*>(values + at) = value;
    }
  });
}

}  // namespace lacuna::detail
