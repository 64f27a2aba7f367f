#pragma once

#include "solvers/singular/null_space.hpp"

namespace lacuna::detail {

/// Finds the shortest solution of a singular system that has one. Safe from several threads.
///
/// An unsymmetric matrix A is treated as the symmetric [0, A; A^T, 0], whose null vectors are those of A and of A^T.
class SingularFactor {
 public:
  /// What becomes of the part of a right-hand side that no solution can meet.
  enum class Excess { refuse, drop };

  /// `a` is square and finite, and symmetric to rounding unless the method is LU. Returns null if its rank is unclear,
  /// or if the method is LLT and it is not semidefinite.
  static std::shared_ptr<const SingularFactor> make(const Csr<double>& a, const DirectOptions& options,
                                                    Accuracy accuracy);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] FactorReport report() const;

  /// Throws NumericalError if there is no solution, or if the solution fails a check.
  void solve(Side side, Excess excess, Columns<const double> b, Columns<double> x) const;

  /// A column for each null vector of A or of its transpose.
  [[nodiscard]] Csr<double> null_space(Side side) const;

  /// For `make`. Inverse iteration with `shift` looks for the null vectors.
  SingularFactor(const Csr<double>& a, const DirectOptions& options, Accuracy accuracy, double shift);

 private:
  /// Where the unknowns of a system lie in the symmetric matrix. Its equations lie where those of the other side do.
  [[nodiscard]] int first_unknown(Side side) const { return is_embedded_ && side == Side::plain ? size_ : 0; }
  [[nodiscard]] int nullity(Side side) const;
  [[nodiscard]] bool is_sound() const;
  [[nodiscard]] Eigen::VectorXd residual(const Eigen::VectorXd& b, const Eigen::VectorXd& x) const;
  [[nodiscard]] Eigen::VectorXd solve_scaled(const Eigen::VectorXd& b) const;
  void require_solution(const Eigen::VectorXd& b, const Eigen::VectorXd& x) const;

  int size_;
  bool is_embedded_;
  Factorization method_;
  Accuracy accuracy_;
  Csr<double> scaled_;  // the symmetric matrix
  Eigen::VectorXd scales_;
  RowSums norms_;
  HostFactor pinned_;
  std::optional<Pinning> pinning_;
  std::optional<NullBasis> scaled_basis_;
  std::optional<NullBasis> basis_;
};

}  // namespace lacuna::detail
