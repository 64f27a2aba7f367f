// CHOLMOD, MUMPS and UMFPACK at their defaults. They are often faster with OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1.
#include <Eigen/CholmodSupport>
#include <Eigen/UmfPackSupport>
#include <dmumps_c.h>

#include "bench/linalg/measure.hpp"

namespace lacuna::bench {
namespace {

using Matrix = Eigen::SparseMatrix<double>;

template <class Solver>
class ThroughEigen {
 public:
  ThroughEigen(const Problem& problem, Factorization /*method*/) : a_(problem.to_eigen()) {}

  void analyze() { solver_.analyzePattern(a_); }
  void factorize() { solver_.factorize(a_); }
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& b) const { return solver_.solve(b); }

 private:
  Matrix a_;
  Solver solver_;
};

class Mumps {
 public:
  Mumps(const Problem& problem, Factorization /*method*/) {
    const Matrix lower = problem.to_eigen().triangularView<Eigen::Lower>();
    for (int column = 0; column < lower.cols(); ++column) {
      for (Matrix::InnerIterator entry(lower, column); entry; ++entry) {
        rows_.push_back(entry.index() + 1);
        columns_.push_back(column + 1);
        values_.push_back(entry.value());
      }
    }
    run(Job::start);
    mumps_.icntl[2] = 0;    // no printing
    mumps_.icntl[13] = 60;  // percent of spare workspace, for delayed pivots
    mumps_.n = problem.size;
    mumps_.nnz = std::ssize(values_);
    mumps_.irn = rows_.data();
    mumps_.jcn = columns_.data();
    mumps_.a = values_.data();
  }
  Mumps(const Mumps&) = delete;
  Mumps& operator=(const Mumps&) = delete;
  ~Mumps() { run(Job::finish); }

  void analyze() { run(Job::analyze); }
  void factorize() { run(Job::factorize); }
  Eigen::VectorXd solve(Eigen::VectorXd b) {
    mumps_.rhs = b.data();
    run(Job::solve);
    return b;
  }

 private:
  enum class Job { finish = -2, start = -1, analyze = 1, factorize = 2, solve = 3 };
  static constexpr int symmetric_indefinite = 2;
  static constexpr int default_communicator = -987654;

  void run(Job job) {
    mumps_.job = static_cast<int>(job);
    dmumps_c(&mumps_);
  }

  DMUMPS_STRUC_C mumps_{.sym = symmetric_indefinite, .par = 1, .comm_fortran = default_communicator};
  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<double> values_;
};

const bool registered = [] {
  for (const DirectWorkload& workload : direct_workloads()) {
    switch (workload.method) {
      case Factorization::llt:
        add_direct_benchmarks<ThroughEigen<Eigen::CholmodSupernodalLLT<Matrix>>>(workload, "cholmod");
        break;
      case Factorization::ldlt: add_direct_benchmarks<Mumps>(workload, "mumps"); break;
      case Factorization::lu: add_direct_benchmarks<ThroughEigen<Eigen::UmfPackLU<Matrix>>>(workload, "umfpack"); break;
    }
  }
  return true;
}();

}  // namespace
}  // namespace lacuna::bench
