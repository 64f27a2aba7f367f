#pragma once

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <fstream>
#include <string>

#include "bench/device.hpp"
#include "bench/linalg/problems.hpp"

namespace lacuna::bench {

/// Times `work` after running it twice, and reports `check()`, which shows that the rows of a comparison agree.
template <class Work, class Check>
void measure(benchmark::State& state, const Work& work, const Check& check) {
  work();
  work();
  while (state.KeepRunning()) work();
  state.counters["check"] = check();
}

/// The same for work that a context may only queue.
template <class Work, class Check>
void measure(benchmark::State& state, Context& context, const Work& work, const Check& check) {
  const auto finish = [&] {
    work();
    context.synchronize();
  };
  measure(state, finish, check);
}

/// How far the process's resident memory rises while `work` runs, in bytes.
template <class Work>
double peak_memory(const Work& work) {
  const auto high_water_mark = [] {
    std::ifstream status("/proc/self/status");
    double kibibytes = 0;
    for (std::string word; status >> word;) {
      if (word == "VmHWM:") status >> kibibytes;
    }
    return 1024 * kibibytes;
  };
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // lowers the mark to what is resident now
  const double before = high_water_mark();
  work();
  return high_water_mark() - before;
}

enum class Phase { analyze, factorize, compute, solve };

/// Times a Solver, which is made from a problem and a method, and has `analyze()`, `factorize()` and `solve(b)`. The
/// check is the residual, and `peak` is the memory of a first analysis and factorization.
template <class Solver>
void measure_direct(benchmark::State& state, const DirectWorkload& workload, Phase phase) {
  const Problem problem = workload.make();
  const Eigen::VectorXd b = problem.right_hand_side();
  Solver solver(problem, workload.method);
  const double peak = peak_memory([&] {
    solver.analyze();
    solver.factorize();
  });
  state.counters["peak"] = {peak, benchmark::Counter::kDefaults, benchmark::Counter::kIs1024};
  if (phase == Phase::factorize) solver.factorize();  // a solver may keep its working memory from the second time on
  while (state.KeepRunning()) {
    switch (phase) {
      case Phase::analyze: solver.analyze(); break;
      case Phase::factorize: solver.factorize(); break;
      case Phase::compute: solver.analyze(), solver.factorize(); break;
      case Phase::solve: benchmark::DoNotOptimize(solver.solve(b)); break;
    }
  }
  if (phase == Phase::analyze) solver.factorize();
  if constexpr (requires { solver.add_counters(state, phase); }) solver.add_counters(state, phase);
  state.counters["check"] = problem.residual(solver.solve(b));
}

template <class Solver>
void add_direct_benchmarks(const DirectWorkload& workload, const std::string& solver_name) {
  const std::string suffix = "/" + workload.name + "/" + solver_name;
  for (const auto& [name, phase] : {std::pair{"analyze", Phase::analyze},
                                    {"factorize", Phase::factorize},
                                    {"compute", Phase::compute},
                                    {"solve", Phase::solve}}) {
    benchmark::RegisterBenchmark((name + suffix).c_str(), measure_direct<Solver>, workload, phase)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace lacuna::bench
