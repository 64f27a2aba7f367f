#pragma once

#include <exception>
#include <functional>
#include <initializer_list>

#include "bench/device.hpp"

namespace lacuna::bench {

/// Registers benchmarks that are timed by the clock on the wall, since most use several threads.
struct Workloads {
  struct Workload {
    const char* name;  ///< "work/input/who"
    void (*run)(benchmark::State&);
    benchmark::TimeUnit unit = benchmark::kMillisecond;
  };

  Workloads(std::initializer_list<Workload> list) {
    for (const Workload& each : list) {
      benchmark::RegisterBenchmark(each.name, attempt, each.run)->UseRealTime()->Unit(each.unit);
    }
  }

  /// An error in one does not keep the others from running.
  static void attempt(benchmark::State& state, const std::function<void(benchmark::State&)>& run) {
    try {
      run(state);
    } catch (const std::exception& error) {
      any_failed = true;
      state.SkipWithError(error.what());
    }
  }

  static inline bool any_failed = false;
};

}  // namespace lacuna::bench
