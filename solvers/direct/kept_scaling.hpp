#pragma once

#include "solvers/direct/screen.hpp"

namespace lacuna::detail {

/// The scales of the analyzed matrix. They usually suit the next matrices too, and the pass that finds a matrix's norms
/// can tell, whereas new scales take several passes or a matching.
class KeptScaling {
 public:
  /// `diagonal_rows` has the row at each place on the diagonal, or is empty if no row is moved.
  KeptScaling(const ScaledMatrix& analyzed, std::span<const int> diagonal_rows, Factorization method);

  [[nodiscard]] const std::shared_ptr<const Scales>& scales() const { return scales_; }

  /// The row sums of a matrix with these scales and the analyzed pattern. Nothing if the scales leave a row's largest
  /// entry far from 1, or leave more of the diagonal weak than before.
  [[nodiscard]] std::optional<RowSums> measure(const ScaledMatrix& matrix) const;

 private:
  [[nodiscard]] bool is_weak(const ScaledMatrix& matrix, int row) const;

  std::shared_ptr<const Scales> scales_;
  std::vector<int> diagonal_places_;  // within each row, or -1
  int allowed_weak_ = 0;
};

}  // namespace lacuna::detail
