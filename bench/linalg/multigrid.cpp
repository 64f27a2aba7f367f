// Conjugate gradients with algebraic multigrid on cantilevers of cubic elements, to a relative residual of 1e-8.
#include <chrono>

#include "bench/linalg/measure.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::bench {
namespace {

/// The argument is the cantilever's height in elements, and it is twice as long.
template <int Unknowns>
void with_multigrid(benchmark::State& state, const testing::Material& material) {
  using Clock = std::chrono::steady_clock;
  const auto side = static_cast<int>(state.range(0));
  const testing::Solid<Unknowns> solid(2 * side, side, side);
  BenchContext context;
  const SparseMatrix<double> a = solid.stiffness(context, material);
  const Eigen::VectorXd b = solid.weight(a);
  Eigen::VectorXd x;
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    KrylovSolver<double> solver(context);
    solver.prepare(a, solid.multigrid());
    state.counters["prepare_seconds"] = std::chrono::duration<double>(Clock::now() - start).count();
    const IterationReport report = solver.solve(x, b, {.tolerance = 1e-8});
    if (!report.ok()) throw NumericalError(report.message);
    state.counters["steps"] = report.iterations;
  }
  state.counters["unknowns"] = solid.size();
  state.counters["check"] = (b - a * x).norm() / b.norm();
}

const bool registered_multigrid = [] {
  using Named = std::pair<std::string, testing::Material>;
  for (const auto& [name, material] :
       {Named{"homogeneous", testing::homogeneous}, {"graded", testing::graded}, {"lattice", testing::lattice}}) {
    const auto add = [&, &name = name, &material = material](const std::string& folder, auto function,
                                                             const std::vector<int>& sides) {
      auto* added = benchmark::RegisterBenchmark((folder + name).c_str(), function, material);
      for (const int side : sides) added->Arg(side);
      added->UseRealTime()->Unit(benchmark::kMillisecond);
    };
    add("multigrid/elasticity/", with_multigrid<3>, {11, 25, 54});
    add("multigrid/diffusion/", with_multigrid<1>, {16, 36, 79});
  }
  return true;
}();

}  // namespace
}  // namespace lacuna::bench
