#pragma once

#include "solvers/eigenpairs/basis.hpp"

namespace lacuna::detail::spectrum {

struct LanczosGoal {
  /// The most eigenvalues of the shifted inverse that are wanted, from the largest magnitude down.
  int count = 1;
  /// But for the first, none with a magnitude below this is wanted.
  double floor = 0;
  /// For the residual of a pair, relative to its eigenvalue.
  double tolerance = 0;
  /// A change of the pencil's eigenvalues that rounding in the solves can cause. A run that is slow settles for it.
  double noise = 0;
  int most_steps = 0;
  int seed = 0;
};

struct LanczosResult {
  int steps = 0;
  /// If the steps ran out: a likely upper bound on the largest eigenvalue that has not converged.
  std::optional<double> unconverged_bound{};
};

/// Appends converged eigenvectors of the pencil's shifted inverse to the basis, which holds the known ones. It appends
/// none, and reports no bound, only if there are no more. An eigenvalue may be found less often than it is repeated.
LanczosResult run_lanczos(const Pencil& pencil, Basis& basis, const LanczosGoal& goal);

}  // namespace lacuna::detail::spectrum
