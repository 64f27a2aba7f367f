// Other libraries' direct solvers, at their defaults. `factorize` returns whether it succeeded.
#pragma once

#include <dmumps_c.h>

#include "bench/linalg/problems.hpp"

namespace lacuna::bench {

template <class Solver>
class ThroughEigen {
 public:
  ThroughEigen(const Problem& problem, Factorization /*method*/) : a_(problem.to_eigen()) {}

  void analyze() { solver_.analyzePattern(a_); }
  bool factorize() {
    solver_.factorize(a_);
    return solver_.info() == Eigen::Success;
  }
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& b) const { return solver_.solve(b); }

 private:
  Eigen::SparseMatrix<double> a_;
  Solver solver_;
};

class Mumps {
 public:
  Mumps(const Problem& problem, Factorization method) {
    const Eigen::SparseMatrix<double> a = problem.to_eigen();
    for (int column = 0; column < a.cols(); ++column) {
      for (Eigen::SparseMatrix<double>::InnerIterator entry(a, column); entry; ++entry) {
        if (method != Factorization::lu && entry.index() < column) continue;
        rows_.push_back(entry.index() + 1);
        columns_.push_back(column + 1);
        values_.push_back(entry.value());
      }
    }
    mumps_.sym = method == Factorization::lu ? 0 : method == Factorization::llt ? 1 : 2;
    run(Job::start);
    mumps_.icntl[0] = 0;    // no messages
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
  bool factorize() {
    run(Job::factorize);
    return mumps_.info[0] >= 0;
  }
  Eigen::VectorXd solve(Eigen::VectorXd b) {
    mumps_.rhs = b.data();
    run(Job::solve);
    return b;
  }

 private:
  enum class Job { finish = -2, start = -1, analyze = 1, factorize = 2, solve = 3 };
  static constexpr int default_communicator = -987654;

  void run(Job job) {
    mumps_.job = static_cast<int>(job);
    dmumps_c(&mumps_);
  }

  DMUMPS_STRUC_C mumps_{.par = 1, .comm_fortran = default_communicator};
  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<double> values_;
};

}  // namespace lacuna::bench
