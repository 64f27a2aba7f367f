#include "runtime/execution/profiler.hpp"

#include <algorithm>
#include <tuple>

namespace lacuna::detail {
namespace {

double seconds_between(Profiler::Clock::time_point start, Profiler::Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

std::vector<std::string> describe_loops(const Module& module, const Arguments& arguments) {
  std::vector<std::string> loops;
  for (const Task& task : module.tasks) {
    if (task.kind == Task::Kind::serial) continue;
    std::string& text = loops.emplace_back(task.strategy);
    for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@', at)) {
      std::size_t digits = 0;
      const std::string name = arguments.resources().describe(std::stoi(text.substr(at + 1), &digits));
      text.replace(at, 1 + digits, name);
      at += name.size();
    }
  }
  return loops;
}

}  // namespace

Timeline& Profiler::timeline() {
  if (timeline_ == nullptr) timeline_ = &timeline_of(context_);
  return *timeline_;
}

/// A kernel may find its module compiled already, under another name.
Profiler::Row& Profiler::row_of(const Module& module, const Arguments& arguments) {
  const auto [row, is_new] = kernels_.try_emplace(arguments.kernel());
  if (is_new) loops_[row->first] = describe_loops(module, arguments);
  return *row;
}

void Profiler::count_launch(const Module& module, const Arguments& arguments, Clock::time_point start) {
  const Clock::time_point end = Clock::now();
  Timeline& events = timeline();
  const std::scoped_lock lock(mutex_);
  auto& [name, totals] = row_of(module, arguments);
  ++totals.launches;
  totals.seconds += seconds_between(start, end);
  events.add(name.c_str(), Timeline::Category::kernel, start, end);
}

void Profiler::count_compile(const Module& module, const Arguments& arguments, Clock::time_point start) {
  const Clock::time_point end = Clock::now();
  const double seconds = seconds_between(start, end);
  ++context_.counters().kernels_compiled;
  context_.counters().compile_seconds += seconds;
  Timeline& events = timeline();
  const std::scoped_lock lock(mutex_);
  auto& [name, totals] = row_of(module, arguments);
  ++totals.compiles;
  totals.compile_seconds += seconds;
  loops_[name] = describe_loops(module, arguments);
  events.add(name.c_str(), Timeline::Category::compile, start, end);
}

GpuTimer::Sample* Profiler::count_gpu_launch(const Module& module, const Arguments& arguments) {
  GpuTimer::Sample* const sample = gpu_timer_.count_launch(arguments.kernel());
  Timeline& events = timeline();
  const std::scoped_lock lock(mutex_);
  auto& [name, totals] = row_of(module, arguments);
  ++totals.launches;
  if (events.is_on()) {
    const Clock::time_point now = Clock::now();
    events.add(name.c_str(), Timeline::Category::queued, now, now);
  }
  return sample;
}

void Profiler::collect_gpu_times() {
  if (!context_.gpu()) return;
  const Gpu::Lock gpu_lock(*context_.gpu());
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, sample] : gpu_timer_.samples()) kernels_[name].seconds = sample.seconds();
}

std::vector<KernelProfile> Profiler::read() {
  collect_gpu_times();
  std::vector<KernelProfile> used;
  for (const auto& [name, calls, seconds] : timeline().totals()) used.push_back({name, calls, seconds});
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
  if (context_.gpu()) {
    const Gpu::Lock gpu_lock(*context_.gpu());
    gpu_timer_.reset();
  }
  timeline().reset();
  const std::scoped_lock lock(mutex_);
  for (auto& [name, totals] : kernels_) totals = {};
}

}  // namespace lacuna::detail
