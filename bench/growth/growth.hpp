// Each standard workload at its own size and at ten times that. What one unit of work costs should stay as it is.
#pragma once

#include <functional>
#include <string>

#include <lacuna/core/error.hpp>

#include "bench/workloads.hpp"

namespace lacuna::bench {

struct Job {
  std::function<void()> run;
  double work;  ///< the units that its time should follow
  double size;  ///< and those for its memory
};

/// Runs the job once before it is timed, which compiles its kernels.
inline void measure(benchmark::State& state, Context& context, const Job& job) {
  using benchmark::Counter;
  job.run();
  while (keep_running(state, context)) job.run();
  const auto peak = static_cast<double>(context.statistics().peak_bytes_held);
  state.counters["work"] = job.work;
  state.counters["unit_time"] = Counter(job.work, Counter::kIsIterationInvariantRate | Counter::kInvert);
  state.counters["peak_bytes"] = peak;
  state.counters["unit_bytes"] = peak / job.size;
}

inline void require(bool holds, const std::string& what) {
  if (!holds) throw NumericalError(what + " is wrong");
}

/// `run` is given the multiple of the standard size.
inline bool at_two_sizes(const std::string& name, const std::function<void(benchmark::State&, double)>& run) {
  const auto attempt = [run](benchmark::State& state) {
    Workloads::attempt(state, [&](benchmark::State&) { run(state, static_cast<double>(state.range())); });
  };
  benchmark::RegisterBenchmark(name.c_str(), attempt)->Arg(1)->Arg(10)->UseRealTime()->Unit(benchmark::kMillisecond);
  return true;
}

}  // namespace lacuna::bench
