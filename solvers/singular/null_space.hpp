// The null space of a symmetric matrix whose entries are scaled to about 1.
//
// Holding one well-chosen unknown at zero for each null vector leaves a nonsingular matrix. Such an unknown is a *pin*.
// Each connected part of the matrix has null vectors of its own, and all the parts share each solve. So ten thousand
// floating islands cost no more than one.
#pragma once

#include "solvers/factored/dense_columns.hpp"
#include "solvers/factored/host_factor.hpp"

namespace lacuna::detail {

inline constexpr std::string_view for_null_space = "a null space";

struct ConnectedPart {
  std::vector<int> unknowns;  ///< In rising order.
  std::vector<int> pins{};
};

struct Pinning {
  /// Only the parts that have pins.
  std::vector<ConnectedPart> parts;
  std::vector<int> pins;
  /// Of the matrix with the rows and columns of the identity at the pins.
  FactorReport report;
};

/// Leaves the factor of the pinned matrix in `factor`. An eigenvalue counts as zero if it is within a few times
/// `threshold`. Returns nothing if no pins make the matrix fit for the factor's method. Its diagonal must be stored.
std::optional<Pinning> find_pins(const Csr<double>& a, double threshold, HostFactor& factor);

/// Orthonormal vectors that each lie within one part: a vector for each of its pins, in their order.
class NullBasis {
 public:
  /// The vector of a pin starts as 1 there and 0 at the other pins. If `boundary` is not 0, the matrix couples only
  /// unknowns on opposite sides of it, so each vector lies on the side of its pin.
  NullBasis(const Csr<double>& a, const Pinning& pinning, const Factor& pinned, int boundary);
  /// A basis of the same vectors with each entry multiplied by its scale.
  NullBasis(const NullBasis& other, std::span<const double> scales);

  /// Removes the component in this space, and returns its norm.
  double project(double* vector) const;

  /// The largest entry of A times any of the vectors.
  [[nodiscard]] double largest_residual(const Csr<double>& a) const;

  /// A row for each vector whose pin is among the `count` unknowns from `first` on, with its entries there.
  [[nodiscard]] Csr<double> to_rows(int first, int count) const;

 private:
  void orthonormalize();

  std::shared_ptr<ContextState> context_;
  std::vector<ConnectedPart> parts_;
  std::vector<DenseColumns> vectors_;  // for each part
};

}  // namespace lacuna::detail
