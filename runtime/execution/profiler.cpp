#include "runtime/execution/profiler.hpp"

#include <algorithm>
#include <tuple>

namespace lacuna::detail {
namespace {

double seconds_since(Profiler::Clock::time_point start) {
  return std::chrono::duration<double>(Profiler::Clock::now() - start).count();
}

}  // namespace

void Profiler::count_launch(const std::string& kernel, Clock::time_point start) {
  const double seconds = seconds_since(start);
  const std::scoped_lock lock(mutex_);
  KernelProfile& totals = kernels_[kernel];
  ++totals.launches;
  totals.seconds += seconds;
}

void Profiler::count_compile(const std::string& kernel, Clock::time_point start, std::vector<std::string> loops) {
  const double seconds = seconds_since(start);
  ++context_.counters().kernels_compiled;
  context_.counters().compile_seconds += seconds;
  const std::scoped_lock lock(mutex_);
  KernelProfile& totals = kernels_[kernel];
  ++totals.compiles;
  totals.compile_seconds += seconds;
  loops_[kernel] = std::move(loops);
}

std::uint64_t* Profiler::count_gpu_launch(const std::string& kernel) {
  GpuBuffer<std::uint64_t>& time = gpu_times_[kernel];
  if (time.size() == 0) time = {context_, 1, "the profile", Contents::zeros};
  const std::scoped_lock lock(mutex_);
  ++kernels_[kernel].launches;
  return time.data();
}

void Profiler::collect_gpu_times() {
  if (!context_.gpu()) return;
  const Gpu::Lock gpu_lock(*context_.gpu());
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, time] : gpu_times_) {
    if (time.size() > 0) kernels_[name].seconds += 1e-9 * static_cast<double>(time.inspect(0));
    context_.gpu()->zero(time.data(), time.bytes());
  }
}

std::vector<KernelProfile> Profiler::read() {
  collect_gpu_times();
  std::vector<KernelProfile> used;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, totals] : kernels_) {
    if (totals.launches > 0 || totals.compiles > 0) used.emplace_back(totals).name = name;
  }
  std::ranges::sort(used, [](auto& a, auto& b) { return std::tie(b.seconds, a.name) < std::tie(a.seconds, b.name); });
  return used;
}

std::vector<std::string> Profiler::loops_of(const std::string& kernel) {
  const std::scoped_lock lock(mutex_);
  const auto found = loops_.find(kernel);
  return found != loops_.end() ? found->second : std::vector<std::string>{};
}

void Profiler::reset() {
  collect_gpu_times();
  const std::scoped_lock lock(mutex_);
  for (auto& [name, totals] : kernels_) totals = {};
}

}  // namespace lacuna::detail
