#pragma once

#include <benchmark/benchmark.h>

namespace lacuna::bench {

/// Times `work`, with an untimed `prepare` before each run. One run comes first, so that memory is warm.
template <class Prepare, class Work>
void repeat(benchmark::State& state, Prepare prepare, Work work) {
  prepare();
  work();
  while (state.KeepRunning()) {
    state.PauseTiming();
    prepare();
    state.ResumeTiming();
    work();
  }
}

}  // namespace lacuna::bench
