// The element matrices of a mesh are several times larger than their sum. So a loop that adds them runs in waves of a
// few groups, and its builders sum each wave before the next begins.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#include "runtime/module/module.hpp"
#include "runtime/trace/resources.hpp"

namespace lacuna::detail {

/// The most cells that a group of this task should have, or 0 if the task needs no waves.
inline std::int64_t cells_a_group_in_waves(const Task& task, const Resources& resources) {
  constexpr std::int64_t bytes_a_group = 1 << 17;
  std::int64_t bytes_a_cell = 0;
  for (const int log : task.logs) bytes_a_cell += log >= 0 ? resources[log].log->bytes_an_element() : 0;
  return bytes_a_cell == 0 ? 0 : divide_up(bytes_a_group, bytes_a_cell);
}

/// Calls `run(group, group + 1)` for each group. Each has an equal share of the `writers`, in order.
///
/// Threads take the groups in order until a wave is large enough. Where a wave ends depends on their timing, but no sum
/// does, since a log sums its entries one after another.
template <class Run>
void run_in_waves(ContextState& context, int threads, std::int64_t groups, std::span<EntryWriter> writers,
                  const Run& run) {
  const std::int64_t bytes_a_wave = (std::int64_t{8} + threads) << 17;
  const auto writers_of = [&](std::int64_t first, std::int64_t last) {
    const std::size_t each = writers.size() / groups;
    return writers.subspan(first * each, (last - first) * each);
  };
  std::atomic<std::int64_t> next = 0;
  for (std::int64_t done = 0; done < groups; done = next) {
    std::atomic<std::int64_t> bytes = 0;
    context.parallel_for(threads, 1, [&](std::int64_t /*first*/, std::int64_t /*last*/) {
      while (bytes < bytes_a_wave) {
        const std::int64_t group = next++;
        if (group >= groups) return;
        run(group, group + 1);
        for (const EntryWriter& writer : writers_of(group, group + 1)) bytes += writer.bytes();
      }
    });
    for (EntryWriter& writer : writers_of(done, std::min(next.load(), groups))) writer.commit();
    for (const EntryWriter& writer : writers_of(0, 1)) writer.log().settle();
  }
}

}  // namespace lacuna::detail
