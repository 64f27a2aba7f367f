// The derivatives of x = A^-1 b on many ranks. They are those of the residual b - A x at the solution, under the
// inverse. So each mode costs one further solve, which for a gradient is with the transpose.
#pragma once

#include "core/recorder.hpp"
#include "distributed/solve/distributed_system.hpp"

namespace lacuna::detail::distributed {

struct SolveRule {
  std::shared_ptr<ClusterState> cluster;
  std::shared_ptr<DistributedSystem> system;
  RowRange rows;  ///< counted in numbers
  /// The recorded product of this rank's entries with a whole vector. Empty if the matrix is a constant.
  Partial::Map multiply{};

  /// Collective. Gives a new array like `b` that holds the solution `x`, and has its derivatives.
  [[nodiscard]] ArrayHandle solution(const ArrayHandle& b, std::span<const double> x, const IterationOptions& options,
                                     const IterationReport& report) const;
};

}  // namespace lacuna::detail::distributed
