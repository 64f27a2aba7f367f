// A unit is a triplet or an entry of the matrix. A factorization's time is by the operation, and a solve's by the entry
// of the factor, as is the memory of both.
#include <chrono>

#include <lacuna/linalg.hpp>

#include "bench/growth/growth.hpp"
#include "bench/linalg/problems.hpp"

namespace lacuna::bench {
namespace {

using Matrix = SparseMatrix<double>;

Matrix build(Context& context, const Problem& problem) {
  return Matrix::from_triplets(context, problem.size, problem.size, problem.triplets);
}

double triplets_of(const Problem& problem) { return static_cast<double>(problem.triplets.size()); }

void require_near(const Eigen::VectorXd& actual, const Eigen::VectorXd& expected, const std::string& what) {
  require(actual.isApprox(expected, 1e-12), what);
}

void assemble(benchmark::State& state, double scale) {
  BenchContext context;
  const Problem problem = solid48(scale);
  measure(state, context, {[&] { build(context, problem); }, triplets_of(problem), triplets_of(problem)});
  const Eigen::VectorXd x = problem.right_hand_side();
  require_near(build(context, problem) * x, problem.times(x), "the matrix");
}

void spmv(benchmark::State& state, double scale) {
  BenchContext context;
  const Problem problem = solid48(scale);
  const Matrix a = build(context, problem);
  const Eigen::VectorXd x = problem.right_hand_side();
  Eigen::VectorXd y;
  measure(state, context, {[&] { y = a * x; }, triplets_of(problem), triplets_of(problem)});
  require_near(y, problem.times(x), "the product");
}

void spgemm(benchmark::State& state, double scale) {
  BenchContext context;
  const Problem problem = poisson100(scale);
  const Matrix a = build(context, problem);
  measure(state, context, {[&] { benchmark::DoNotOptimize(a * a); }, triplets_of(problem), triplets_of(problem)});
  const Eigen::VectorXd x = problem.right_hand_side();
  require_near(a * a * x, problem.times(problem.times(x)), "the square");
}

/// The analysis and one solve are timed too.
void factorize(benchmark::State& state, const DirectWorkload& workload) {
  BenchContext context;
  const Problem problem = workload.make();
  const Matrix a = build(context, problem);
  DirectSolver<double> solver(context, {.method = workload.method});
  const auto nanoseconds_of = [](const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  };
  AnalysisReport analysis;
  state.counters["unit_analysis_ns"] = nanoseconds_of([&] { analysis = solver.analyze(a); }) / problem.size;
  const auto entries = static_cast<double>(analysis.factor_entries);
  measure(state, context, {[&] { require(solver.factorize(a).ok(), "the factor"); }, analysis.flops, entries});
  const Eigen::VectorXd b = problem.right_hand_side();
  Eigen::VectorXd x;
  state.counters["unit_solve_ns"] = nanoseconds_of([&] { x = solver.solve(b); }) / entries;
  require(problem.residual(x) < 1e-8, "the solution");
}

const bool registered = [] {
  at_two_sizes("assemble", assemble);
  at_two_sizes("spmv", spmv);
  at_two_sizes("spgemm", spgemm);
  for (std::size_t index = 0; index < direct_workloads().size(); ++index) {
    at_two_sizes("factorize/" + direct_workloads()[index].name,
                 [index](auto& state, double scale) { factorize(state, direct_workloads(scale)[index]); });
  }
  return true;
}();

}  // namespace
}  // namespace lacuna::bench
