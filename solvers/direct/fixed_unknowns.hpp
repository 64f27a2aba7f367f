#pragma once

#include <vector>

#include "sparse/rules.hpp"

namespace lacuna::detail {

/// What DirectOptions::fixed adds to a DirectSolver.
///
/// The solver factorizes A with the rows and columns of the identity at the fixed unknowns. A load b and fixed values v
/// then give the right-hand side F b + L v. F is the identity without its fixed rows. The lift L = E - F A E has a
/// column for each fixed unknown, where E puts each value at its unknown.
template <class T>
class FixedUnknowns {
 public:
  /// Throws UsageError if an unknown is listed twice.
  explicit FixedUnknowns(std::vector<int> unknowns);

  /// Takes F and L from a square matrix, and returns the matrix to factorize, which is a constant.
  [[nodiscard]] SparseMatrix<T> take_from(const SparseMatrix<T>& matrix);

  /// Null `values` stand for zeros. The size of `b` is known to be right. The first function tells a tape.
  [[nodiscard]] ArrayHandle right_hand_side(const ArrayHandle& b, const ArrayHandle* values) const;
  [[nodiscard]] Eigen::MatrixX<T> right_hand_side(Columns<const T> b, const Columns<const T>* values) const;

  /// The free rows of a change in the residual: no change of A moves a fixed unknown.
  [[nodiscard]] Partial in_free_rows(const Partial& residual, const ArrayHandle& x) const;

 private:
  void require_values(std::int64_t length, std::int64_t count, std::int64_t right_hand_sides) const;

  std::vector<int> unknowns_;
  SparseMatrix<T> free_;
  SparseMatrix<T> lift_;
  bool has_lost_columns_ = false;
};

}  // namespace lacuna::detail
