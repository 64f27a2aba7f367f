#include <numeric>

#include <lacuna/linalg.hpp>

#include "bench/linalg/measure.hpp"
#include "bench/workloads.hpp"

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

/// Moves the handles of a sheet of 300 x 300 points: for x, y and z together, or for one after another.
template <class Point>
void move_handles(benchmark::State& state) {
  constexpr int side = 300;
  constexpr int solves = std::same_as<Point, double> ? 3 : 1;
  BenchContext context;
  const Problem problem = laplacian(side, side, 1);
  std::vector<int> edge(side);
  std::iota(edge.begin(), edge.end(), 0);
  DirectSolver<double> solver(context, {.method = Factorization::llt, .fixed = edge});
  const auto a = SparseMatrix<double>::from_triplets(context, problem.size, problem.size, problem.triplets);
  if (const FactorReport report = solver.compute(a); !report.ok()) throw NumericalError(report.message);
  const auto filled = [&](int size) {
    Array<Point> array(context, size);
    if constexpr (solves == 1) {
      array.fill(Point::Ones());
    } else {
      array.fill(1);
    }
    return array;
  };
  const Array<Point> load = filled(problem.size);
  const Array<Point> handles = filled(side);
  Array<Point> x;
  const auto solve = [&] {
    for (int k = 0; k < solves; ++k) x = solver.solve(load, handles);
  };
  measure(state, context, solve, [&] { return Eigen::Vector<double, 3 / solves>(x.read(side)).mean(); });
}

const Workloads handle_workloads{{"solve/handles300/lacuna_vectors", move_handles<Eigen::Vector3d>},
                                 {"solve/handles300/lacuna_one_by_one", move_handles<double>}};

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
