// The gradient also vanishes at a maximum and at a saddle, and symmetry leads a search straight to one: a column under
// too much load stays straight. What tells those from a minimum is a direction in which the energy curves down.
#pragma once

#include "numerics/newton/step_solver.hpp"

namespace lacuna::detail::energy {

template <class T>
struct NegativeCurvature {
  /// A long vector whose largest magnitude is 1. It keeps the fixed components and the constraints.
  Array<T> direction;
  /// The second derivative of the energy along it. It is 0 for nodes that have no stiffness, which may be on a peak.
  double curvature;
  /// Whether that is far too much for any rounding error to explain.
  bool is_strong;
};

/// Gives nothing if the Hessian at `x` is positive semi-definite to working precision and every free node has some
/// stiffness, or if there is no Hessian.
template <class T>
std::optional<NegativeCurvature<T>> find_negative_curvature(EnergyState<T>& energy, const ArrayHandle& x);

}  // namespace lacuna::detail::energy
