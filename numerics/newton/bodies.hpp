#pragma once

#include "numerics/energy/energy_state.hpp"

namespace lacuna::detail::energy {

/// The sets of nodes that elements join, each of which can move without changing the others' energy. Constraints make
/// one body of all. A *field* here has a column for each node, and lies on the host.
template <class T>
class Bodies {
 public:
  explicit Bodies(EnergyState<T>& energy);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int of(std::int64_t node) const { return body_of_[node]; }

  /// Evaluates each element's forces at `x`. Returns whether all are finite.
  [[nodiscard]] bool find_forces(const ArrayHandle& x);
  /// From those forces: the slope of each body's energy along a field, or 0 if that is within its rounding error. Fixed
  /// components, and rows beyond a node's components, play no part.
  [[nodiscard]] Eigen::VectorXd slopes(const Eigen::MatrixXd& velocity) const;

 private:
  EnergyState<T>& energy_;
  std::vector<int> body_of_;
  int count_ = 0;
  std::vector<Eigen::MatrixX<T>> shares_;  // for each term, with a column for each corner and element
};

}  // namespace lacuna::detail::energy
