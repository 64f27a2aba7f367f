#pragma once

#include <cmath>
#include <memory>

#include <lacuna/solvers/direct_solver.hpp>

#include "solvers/direct/scaling.hpp"
#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// What the pivots of a factorization say about the scaled matrix.
struct Pivots {
  Status status = Status::ok;
  int column = -1;  ///< Where it failed, if that is known.
  int negative = 0;
  int sign = 1;  ///< Of the determinant.
  double log_determinant = 0;
  /// Whether every pivot is known to be far from zero. If not, the matrix is probed for a null vector.
  bool all_large = false;
  std::int64_t stored_entries = 0;

  /// Counts one more pivot, or one eigenvalue of a 2 x 2 one.
  void add(double pivot) {
    log_determinant += std::log(std::abs(pivot));
    negative += static_cast<int>(pivot < 0);
    sign = pivot < 0 ? -sign : sign;
  }
};

/// One implementation of the factorizations, for one analysis. It is given only finite, equilibrated matrices on the
/// analyzed pattern, and nothing that it returns is believed unchecked.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The memory that the first `factorize` is expected to need.
  [[nodiscard]] virtual std::int64_t bytes() const = 0;

  virtual Pivots factorize(const ScaledMatrix& matrix) = 0;

  /// Solves with the scaled matrix, in place. Safe from several threads.
  virtual void solve(Side side, Columns<double> x) const = 0;
};

/// What a back end is made from.
struct BackendSetup {
  std::shared_ptr<ContextState> context;
  std::shared_ptr<const Symbolic> symbolic;
  Factorization method;
  double pivot_threshold;
};

std::unique_ptr<Backend> make_eigen_backend(const BackendSetup& setup);

}  // namespace lacuna::detail
