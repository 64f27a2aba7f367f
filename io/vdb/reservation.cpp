#include "io/vdb/reservation.hpp"

#include <tbb/task_arena.h>

#include "core/fail.hpp"

namespace lacuna::detail {

void Reservation::require_from_system(std::int64_t bytes) const {
  // The C library gives each thread that allocates a heap of its own, whose addresses it takes in steps of this size.
  constexpr std::int64_t heap_bytes = std::int64_t{64} << 20;
  const std::int64_t threads = tbb::this_task_arena::max_concurrency();
  const std::int64_t total = bytes + threads * std::min(bytes, heap_bytes);
  if (total != 0 && !can_map_pages(total))
    fail<MemoryError>("the system cannot supply the {} of memory for {}", format_bytes(total), purpose_);
}

}  // namespace lacuna::detail
