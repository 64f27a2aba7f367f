#include "io/vdb/reservation.hpp"

#include <sys/mman.h>
#include <tbb/task_arena.h>

#include "core/fail.hpp"

namespace lacuna::detail {

void Reservation::require_from_system(std::int64_t bytes) const {
  // The C library gives each thread that allocates a heap of its own, whose addresses it takes in steps of this size.
  constexpr std::int64_t heap_bytes = std::int64_t{64} << 20;
  const std::int64_t threads = tbb::this_task_arena::max_concurrency();
  const std::int64_t total = bytes + threads * std::min(bytes, heap_bytes);
  if (total == 0) return;
  // No page of it is touched, so this takes no memory.
  void* const trial = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED)
    fail<MemoryError>("the system cannot supply the {} of memory for {}", format_bytes(total), purpose_);
  munmap(trial, total);
}

}  // namespace lacuna::detail
