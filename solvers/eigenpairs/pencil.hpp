#pragma once

#include "solvers/factored/dense_columns.hpp"
#include "solvers/factored/host_factor.hpp"

namespace lacuna::detail::spectrum {

inline constexpr std::string_view purpose = "eigenpairs";

/// How good a vector is as an eigenvector.
struct Assessment {
  double value = 0;  ///< The Rayleigh quotient.
  double backward_error = 0;
  /// How far the eigenvalue can move when the matrices are rounded.
  double sensitivity = 0;
};

/// The symmetric matrices K and M, and a factor of K - shift M.
class Pencil {
 public:
  Pencil(Csr<double> k, Csr<double> m);

  [[nodiscard]] ContextState& context() const { return *k_.context; }
  [[nodiscard]] int size() const { return k_.rows(); }
  [[nodiscard]] double shift() const { return shift_; }

  /// The median and the largest of a row's stiffness over its mass, which tell the size of the high eigenvalues.
  [[nodiscard]] double typical_ratio() const { return typical_ratio_; }
  [[nodiscard]] double largest_ratio() const { return largest_ratio_; }

  /// Returns how many eigenvalues of K - shift M are negative, or nothing if that matrix is singular. By Sylvester's
  /// law, the counts at two shifts differ by the number of eigenvalues of the pencil between them.
  std::optional<int> factorize(double shift);

  [[nodiscard]] DenseColumns times_mass(Columns<const double> x) const;
  /// (K - shift M)^-1 M x. Its eigenvalues are 1 / (lambda - shift), so the nearest to the shift are the largest.
  [[nodiscard]] DenseColumns shift_invert(Columns<const double> x) const;

  /// For a vector with x^T M x = 1.
  [[nodiscard]] Assessment assess(const double* x) const;

 private:
  Csr<double> k_;
  Csr<double> m_;
  double typical_ratio_ = 1;
  double largest_ratio_ = 1;
  HostFactor factor_;
  double shift_ = NAN;
  std::optional<int> negative_;
};

}  // namespace lacuna::detail::spectrum
