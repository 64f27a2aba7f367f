#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include <lacuna/runtime/launch/profile.hpp>

#include "core/timeline.hpp"
#include "runtime/execution/gpu_timer.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

/// Adds up what a context's kernels cost, and tells its Timeline of each. Safe from any thread.
class Profiler {
 public:
  using Clock = Timeline::Clock;

  explicit Profiler(ContextState& context) : context_(context), gpu_timer_(context) {}

  /// Each counts a launch or a compile that began at `start` and has just ended.
  void count_launch(const Module& module, const Arguments& arguments, Clock::time_point start);
  void count_compile(const Module& module, const Arguments& arguments, Clock::time_point start);
  /// The callers of these two hold a Gpu::Lock. The first returns what GpuTimer::count_launch does.
  [[nodiscard]] GpuTimer::Sample* count_gpu_launch(const Module& module, const Arguments& arguments);
  [[nodiscard]] GpuTimer& gpu_timer() { return gpu_timer_; }

  [[nodiscard]] std::vector<KernelProfile> read();
  [[nodiscard]] std::vector<std::string> loops_of(const std::string& kernel);
  void reset();

 private:
  using Row = std::pair<const std::string, KernelProfile>;

  /// The caller holds the mutex.
  Row& row_of(const Module& module, const Arguments& arguments);
  void collect_gpu_times();
  [[nodiscard]] Timeline& timeline();

  ContextState& context_;
  std::atomic<Timeline*> timeline_ = nullptr;  // found on first use, since a service's constructor may not ask
  std::mutex mutex_;
  // Kept by a reset, so that a warm launch never allocates, and the timeline can refer to the names.
  std::unordered_map<std::string, KernelProfile> kernels_;
  std::unordered_map<std::string, std::vector<std::string>> loops_;
  GpuTimer gpu_timer_;
};

}  // namespace lacuna::detail
