// What the back ends from other libraries have in common.
#pragma once

#include <Eigen/SparseCore>

#include <limits>

#include "solvers/direct/backend.hpp"

namespace lacuna::detail {

/// A back end that is handed the matrix already scaled and ordered, in compressed columns, and works in `double`.
class ForeignBackend : public Backend {
 public:
  using Matrix = Eigen::SparseMatrix<double, Eigen::ColMajor, std::int64_t>;

  ForeignBackend(BackendSetup setup, std::int64_t bytes_an_entry);
  ForeignBackend(const ForeignBackend&) = delete;
  ForeignBackend& operator=(const ForeignBackend&) = delete;
  ~ForeignBackend() override;

  [[nodiscard]] std::int64_t bytes() const final { return bytes_; }
  Pivots factorize(const ScaledMatrix& matrix) final;
  void solve(Side side, Columns<double> x) const final;

 protected:
  /// LLT and LDLT get the upper triangle. A column in the result is a position in the order of elimination.
  virtual Pivots factorize_ordered(const Matrix& matrix) = 0;
  virtual void solve_ordered(Side side, Eigen::VectorXd& x) const = 0;

  [[nodiscard]] const BackendSetup& setup() const { return setup_; }

  /// Judges the diagonal of an L D L^T that was found without pivoting, up to its first bad entry.
  [[nodiscard]] Pivots judge_unpivoted(const Eigen::VectorXd& diagonal) const;

 private:
  [[nodiscard]] Matrix order(const ScaledMatrix& matrix) const;

  BackendSetup setup_;
  std::int64_t bytes_;
  bool charged_ = false;  // the other library allocates by itself, so the estimate is charged in its place
};

}  // namespace lacuna::detail
