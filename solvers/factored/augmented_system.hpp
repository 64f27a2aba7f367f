// Least squares through the augmented system [I, B; B^T, 0] [u; v] = [f; g], where B has at least as many rows as
// columns. With g = 0, v minimizes |B v - f| and u is the residual. With f = 0, u is the shortest solution of B^T u =
// g.
//
// Unlike the normal equations, this system stays sparse if B has dense rows. With the columns of B scaled, and I
// replaced by about the least singular value, its condition number is that of B and not the square (Bjorck, 1967).
#pragma once

#include "solvers/factored/host_factor.hpp"

namespace lacuna::detail {

class AugmentedSystem {
 public:
  /// The upper unknowns are u and the upper equations have f.
  enum class Half { upper, lower };

  /// B is finite. It lacks full rank if a change of its columns by `least_singular_value` can make it so.
  AugmentedSystem(const Csr<double>& b, double least_singular_value);

  /// If B lacks full rank: one of the dependent columns, or -1 if none is known.
  [[nodiscard]] std::optional<int> dependent_column() const { return dependent_column_; }

  [[nodiscard]] int size(Half half) const {
    return half == Half::upper ? upper_size_ : static_cast<int>(scales_.size());
  }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  /// One half of the solution, for right-hand sides that are zero but for one half. Throws as Factor::solve does.
  void solve(Half given, Columns<const double> right, Half wanted, Columns<double> solution) const;

 private:
  [[nodiscard]] double estimate_least_singular_value(int& column) const;
  void refine(const double* right, double* solution) const;

  int upper_size_;
  std::vector<double> scales_;  // of the columns of B
  double corner_ = 1;
  HostFactor factor_;
  std::int64_t bytes_ = 0;
  std::optional<int> dependent_column_;
};

}  // namespace lacuna::detail
