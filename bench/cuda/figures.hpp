// A benchmark of the GPU gives its figure as its label, which a bundle's table shows.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <stdexcept>

#include "bench/workloads.hpp"

namespace lacuna::bench {

/// The bytes that a plain copy within the GPU reads and writes in a second. It is measured once.
double copy_bandwidth();

/// Runs the benchmark's loop after one run that is not timed, and returns the seconds of one run.
template <class Work>
double seconds_each(benchmark::State& state, Context& context, const Work& work) {
  work();
  context.synchronize();
  const auto start = std::chrono::steady_clock::now();
  while (keep_running(state, context)) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / state.iterations();
}

inline void report_against_target(benchmark::State& state, std::string_view figure, std::string_view target,
                                  bool is_met) {
  state.SetLabel(fmt::format("{}; target {}: {}", figure, target, is_met ? "met" : "MISSED"));
}

/// A wrong answer has no speed. Throws unless the relative error is within the tolerance.
inline void require_close(double actual, double expected, double tolerance) {
  if (std::abs(actual - expected) <= tolerance * std::abs(expected)) return;
  throw std::runtime_error(fmt::format("the result is {}, and should be {}", actual, expected));
}

}  // namespace lacuna::bench
