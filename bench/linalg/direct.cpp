#include <lacuna/linalg.hpp>

#include "bench/linalg/measure.hpp"

namespace lacuna::bench {
namespace {

template <Ordering Order, bool MixedPrecision = false>
class Native {
 public:
  Native(const Problem& problem, Factorization method)
      : a_(SparseMatrix<double>::from_triplets(context_, problem.size, problem.size, problem.triplets)),
        solver_(context_, {.method = method, .ordering = Order, .mixed_precision = MixedPrecision}) {}

  void analyze() { analysis_ = solver_.analyze(a_); }
  void factorize() {
    if (const FactorReport report = solver_.factorize(a_); !report.ok()) throw NumericalError(report.message);
    context_.synchronize();
  }
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& b) const { return solver_.solve(b); }

  void add_counters(benchmark::State& state, Phase phase) const {
    if (Order == Ordering::automatic) return;  // whose order may have changed since the analysis
    state.counters["entries"] = static_cast<double>(analysis_.factor_entries);
    if (phase == Phase::factorize)
      state.counters["flops"] = {analysis_.flops, benchmark::Counter::kIsIterationInvariantRate};
  }

 private:
  BenchContext context_;
  SparseMatrix<double> a_;
  DirectSolver<double> solver_;
  AnalysisReport analysis_;
};

const bool registered = [] {
  for (const DirectWorkload& workload : direct_workloads()) {
    add_direct_benchmarks<Native<Ordering::automatic>>(workload, "lacuna");
    add_direct_benchmarks<Native<Ordering::automatic, true>>(workload, "lacuna_mixed");
    add_direct_benchmarks<Native<Ordering::dissection>>(workload, "lacuna_dissection");
    add_direct_benchmarks<Native<Ordering::metis>>(workload, "lacuna_metis");
  }
  return true;
}();

}  // namespace
}  // namespace lacuna::bench
