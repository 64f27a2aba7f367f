// A force that Newton's step cannot see.
//
// Where a body is 1e8 times stiffer than its inertia, `float` rounds the inertia out of the Hessian, and the elastic
// forces of mere rounding errors drown the weight. The step is then tiny although the body has yet to fall. But each
// element's elastic forces cancel in a rigid motion, so the slope along one can be had element by element, to full
// accuracy. The motions that each body tries are a translation, a rotation, and the one that the Hessian resists least.
//
// A body that is pinned, or jointed like a chain, moves freely only along a curve. A straight line strains its stiff
// elements, and their rounding errors then stop the search. So the last try leaves those elements out, and follows the
// other forces as far as the stiff ones allow any motion. Newton's method then takes out the strain.
#pragma once

#include "numerics/newton/step_solver.hpp"
#include "numerics/newton/vectors.hpp"

namespace lacuna::detail::energy {

/// A system that the energy's solver has just solved. The vectors are long ones.
template <class T>
struct SolvedSystem {
  SparseMatrix<T> matrix;
  Array<T> right_hand_side;
  Array<T> solution;
  double damping = 0;  ///< what the matrix has on its diagonal beyond the Hessian
};

template <class T>
struct HiddenForce {
  Array<T> step;    ///< a long vector, to the minimum along the motion
  double distance;  ///< how far the fastest component goes; infinite if there is no minimum
  /// Whether the stiff elements were left out. If so, they may well make a minimum where the others have none.
  bool ignores_stiff_elements = false;
};

/// Looks for a direction in which the minimum is further from `x` than `negligible`. `reach` is the largest magnitude
/// in `x`.
template <class T>
std::optional<HiddenForce<T>> find_hidden_force(EnergyState<T>& energy, const ArrayHandle& x,
                                                const SolvedSystem<T>& last, double negligible, double reach);

}  // namespace lacuna::detail::energy
