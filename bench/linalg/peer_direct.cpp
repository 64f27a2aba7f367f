// CHOLMOD, MUMPS and UMFPACK at their defaults. They are often faster with OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1.
// Pardiso joins them if there is an MKL to load. It gains from its threads, so time it without those settings.
#include <Eigen/CholmodSupport>
#include <Eigen/UmfPackSupport>

#include "bench/linalg/measure.hpp"
#include "bench/linalg/pardiso.hpp"
#include "bench/linalg/peers.hpp"

namespace lacuna::bench {
namespace {

using Matrix = Eigen::SparseMatrix<double>;

const bool registered = [] {
  for (const DirectWorkload& workload : direct_workloads()) {
    if (Pardiso::library_path() != nullptr) add_direct_benchmarks<Pardiso>(workload, "pardiso");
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
