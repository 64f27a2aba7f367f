// Eigen. Only its product with a vector uses more than one thread.
#include "bench/linalg/measure.hpp"
#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

using Matrix = Eigen::SparseMatrix<double>;

void assemble(benchmark::State& state) {
  const Problem problem = solid48();
  Matrix a(problem.size, problem.size);
  measure(
      state, [&] { a.setFromTriplets(problem.triplets.begin(), problem.triplets.end()); }, [&] { return a.norm(); });
}

void spmv(benchmark::State& state) {
  const Problem problem = solid48();
  const Eigen::SparseMatrix<double, Eigen::RowMajor> a = problem.to_eigen();
  const Eigen::VectorXd x = problem.right_hand_side();
  Eigen::VectorXd y(problem.size);
  measure(state, [&] { y.noalias() = a * x; }, [&] { return y.norm(); });
}

void spgemm(benchmark::State& state) {
  const Matrix a = poisson100().to_eigen();
  Matrix square;
  measure(state, [&] { square = a * a; }, [&] { return square.norm(); });
}

const Workloads workloads{
    {"assemble/solid48/eigen", assemble},
    {"spmv/solid48/eigen", spmv},
    {"spgemm/poisson100/eigen", spgemm},
};

}  // namespace
}  // namespace lacuna::bench
