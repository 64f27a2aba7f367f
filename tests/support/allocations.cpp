#include "tests/support/allocations.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <new>

namespace {

std::atomic<int> allocations = 0;
std::atomic<int> doomed = -1;

void* counted(std::size_t bytes, std::size_t alignment) {
  void* memory = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

/// Each of oneTBB's threads allocates as it starts, which could otherwise be at any moment.
void start_every_thread() {
  const int threads = tbb::this_task_arena::max_concurrency();
  std::latch started(threads);
  tbb::parallel_for(0, threads, [&](int /*thread*/) { started.arrive_and_wait(); }, tbb::simple_partitioner());
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  void* memory = nullptr;
  return allocations++ != doomed && posix_memalign(&memory, std::max(alignment, sizeof memory), size) == 0 ? memory
                                                                                                           : nullptr;
}

void* operator new(std::size_t bytes) { return counted(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return counted(bytes, static_cast<std::size_t>(alignment));
}
// A sanitizer has its own version of this, which would not call the one above.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

int lacuna::testing::allocations_so_far() {
  static std::once_flag once;
  std::call_once(once, start_every_thread);
  return allocations;
}

void lacuna::testing::fail_allocation_after(int count) { doomed = allocations + count; }
bool lacuna::testing::cancel_allocation_failure() { return doomed.exchange(-1) < allocations; }
