// One thread each on the CPU. Both sides read positive definite matrices from memory, and store the solutions. Lacuna
// also scales each matrix and tests whether it is singular, which Eigen does not.
#include <Eigen/Cholesky>
#include <Eigen/LU>

#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/launch/profile.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

constexpr int systems = 1 << 14;

template <class T, int Size>
std::vector<Eigen::Matrix<T, Size, Size>> definite_matrices() {
  std::vector<Eigen::Matrix<T, Size, Size>> matrices(systems);
  for (auto& matrix : matrices) {
    matrix.setRandom();
    matrix = (matrix + matrix.transpose()).eval();
    matrix.diagonal().array() += 2 * Size;
  }
  return matrices;
}

struct LltJob {
  static decltype(auto) lacuna(const auto& a, const auto& b) { return llt(a).solve(b); }
  static auto eigen(const auto& a, const auto& b) { return a.llt().solve(b).eval(); }
};

struct LuJob {
  static decltype(auto) lacuna(const auto& a, const auto& b) { return lu(a).solve(b); }
  static auto eigen(const auto& a, const auto& b) { return a.partialPivLu().solve(b).eval(); }
};

template <class Job, class T, int Size>
void solve_with_lacuna(benchmark::State& state) {
  BenchContext context({.threads = 1});
  const Array<Eigen::Matrix<T, Size, Size>> a(context, definite_matrices<T, Size>());
  const Array<Eigen::Vector<T, Size>> b(context, systems);
  const Array<Eigen::Vector<T, Size>> x(context, systems);
  b.fill(Eigen::Vector<T, Size>::Ones());
  const auto solve_all = kernel(context, "solve", [&] { for_each(a, [&](Int n) { x[n] = Job::lacuna(a[n], b[n]); }); });
  solve_all();
  state.counters["compile_seconds"] = profile(context).front().compile_seconds;
  while (keep_running(state, context)) solve_all();
  state.SetItemsProcessed(state.iterations() * systems);
}

template <class Job, class T, int Size>
void solve_with_eigen(benchmark::State& state) {
  const auto a = definite_matrices<T, Size>();
  const std::vector<Eigen::Vector<T, Size>> b(systems, Eigen::Vector<T, Size>::Ones());
  std::vector<Eigen::Vector<T, Size>> x(systems);
  while (state.KeepRunning()) {
    for (int n = 0; n < systems; ++n) x[n] = Job::eigen(a[n], b[n]);
    benchmark::DoNotOptimize(x.data());
  }
  state.SetItemsProcessed(state.iterations() * systems);
}

const Workloads small_solves{
    {"llt_solve/float6x6/lacuna", solve_with_lacuna<LltJob, float, 6>},
    {"llt_solve/float6x6/eigen", solve_with_eigen<LltJob, float, 6>},
    {"llt_solve/double12x12/lacuna", solve_with_lacuna<LltJob, double, 12>},
    {"llt_solve/double12x12/eigen", solve_with_eigen<LltJob, double, 12>},
    {"lu_solve/float6x6/lacuna", solve_with_lacuna<LuJob, float, 6>},
    {"lu_solve/float6x6/eigen", solve_with_eigen<LuJob, float, 6>},
    {"lu_solve/double12x12/lacuna", solve_with_lacuna<LuJob, double, 12>},
    {"lu_solve/double12x12/eigen", solve_with_eigen<LuJob, double, 12>},
};

}  // namespace
}  // namespace lacuna::bench
