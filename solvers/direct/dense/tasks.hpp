#pragma once

#include <tbb/parallel_for.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lacuna::detail {

/// While this lives, the thread treats subnormal numbers as zero. Fill often decays into them, where they mean
/// nothing beside equilibrated entries and are many times slower.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | flush_results | flush_operands); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_results = 1 << 15;
  static constexpr unsigned flush_operands = 1 << 6;
  unsigned saved_ = _mm_getcsr();
#endif
};

/// Calls `body(k)` for each k in [0, count), and lets idle threads help if that takes enough `cycles` in all.
///
/// This is for use inside ContextState::execute. Unlike ContextState::parallel_for it isolates nothing further, since
/// a thread that is waiting for the tree could then not help.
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
