#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include <lacuna/codegen/launch/profile.hpp>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// Adds up what a context's kernels cost. Safe from any thread.
class Profiler {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Profiler(ContextState& context) : counters_(context.counters()) {}

  /// Each notes something that began at `start` and has just ended.
  void count_launch(const std::string& kernel, Clock::time_point start);
  void count_compile(const std::string& kernel, Clock::time_point start);

  [[nodiscard]] std::vector<KernelProfile> read();
  void reset();

 private:
  ContextState::Counters& counters_;
  std::mutex mutex_;
  std::unordered_map<std::string, KernelProfile> kernels_;  // kept by a reset, so that a warm launch never allocates
};

}  // namespace lacuna::detail
