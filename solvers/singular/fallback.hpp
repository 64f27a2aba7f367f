#pragma once

#include <lacuna/solvers/direct_solver.hpp>

namespace lacuna::detail {

class SingularFactor;

/// What DirectOptions::allow_singular adds to a DirectSolver. It takes over after a factorization that failed on a
/// singular matrix, so a nonsingular one costs nothing more.
template <class T>
class SingularFallback {
 public:
  explicit SingularFallback(DirectOptions options) : options_(std::move(options)) {}

  /// Whether the solver's last factorization found a null space.
  static bool is_in_use(const DirectSolver<T>& solver) { return solver.singular_ && solver.singular_->factor_; }
  /// Null unless it did. Tells a tape that the host is about to get numbers that depend on the matrix.
  static const SingularFactor* factor_of(const DirectSolver<T>& solver);

  /// Returns the report that replaces that of the ordinary factorization.
  FactorReport review(const SparseMatrix<T>& a, FactorReport report);
  void forget() { factor_.reset(); }

  void solve(const DirectState& state, Side side, Columns<const T> b, Columns<T> x) const;
  [[nodiscard]] ArrayHandle solve(const DirectState& state, Side side, const ArrayHandle& b) const;

 private:
  DirectOptions options_;
  std::shared_ptr<const SingularFactor> factor_;
};

}  // namespace lacuna::detail
