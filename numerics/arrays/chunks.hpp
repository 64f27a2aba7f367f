#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// Cuts [0, size) into pieces for threads. The cuts depend on the size alone, so what is computed from them is the same
/// with any number of threads.
class Chunks {
 public:
  Chunks(ContextState& context, std::int64_t size)
      : context_(context), size_(size), length_(std::max(least_length, divide_up(size, most_chunks))) {}

  [[nodiscard]] std::int64_t count() const { return divide_up(size_, length_); }

  /// Calls `body(chunk, begin, end)` for each, in parallel.
  template <class Body>
  void for_each(const Body& body) const {
    context_.parallel_for(count(), 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t chunk = first; chunk < last; ++chunk) {
        body(chunk, chunk * length_, std::min((chunk + 1) * length_, size_));
      }
    });
  }

  /// The result of `summarize(begin, end)` for each, in order.
  template <class Summarize>
  [[nodiscard]] auto map(const Summarize& summarize) const {
    std::vector<decltype(summarize(0, 0))> results(count());
    for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) { results[chunk] = summarize(begin, end); });
    return results;
  }

 private:
  static constexpr std::int64_t least_length = 1 << 15;
  static constexpr std::int64_t most_chunks = 256;

  ContextState& context_;
  std::int64_t size_;
  std::int64_t length_;
};

}  // namespace lacuna::detail
