#pragma once

#include <tbb/parallel_for.h>

#include "core/platform/floating_point.hpp"

namespace lacuna::detail {

/// Calls `body(k)` for each k in [0, count), and lets idle threads help if that takes enough `cycles` in all.
///
/// Use this inside ContextState::execute. Unlike ContextState::parallel_for it does not isolate its tasks, because a
/// thread that is waiting on the elimination tree could then not help with them.
template <class Body>
void share_if_large(int count, double cycles, const Body& body) {
  constexpr double least_cycles = 40'000;
  if (count < 2 || cycles < least_cycles) {
    for (int k = 0; k < count; ++k) body(k);
    return;
  }
  const auto piece = [&](const tbb::blocked_range<int>& range) {
    [[maybe_unused]] const FlushSubnormals flush;
    for (int k = range.begin(); k < range.end(); ++k) body(k);
  };
  tbb::parallel_for(tbb::blocked_range<int>(0, count), piece, tbb::simple_partitioner());
}

}  // namespace lacuna::detail
