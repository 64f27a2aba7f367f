#pragma once

#include <benchmark/benchmark.h>

#include <initializer_list>

namespace lacuna::bench {

/// Registers benchmarks that are timed by the clock on the wall, since most use several threads.
struct Workloads {
  struct Workload {
    const char* name;  ///< "work/input/who"
    void (*run)(benchmark::State&);
    benchmark::TimeUnit unit = benchmark::kMillisecond;
  };

  Workloads(std::initializer_list<Workload> list) {
    for (const Workload& each : list) benchmark::RegisterBenchmark(each.name, each.run)->UseRealTime()->Unit(each.unit);
  }
};

}  // namespace lacuna::bench
