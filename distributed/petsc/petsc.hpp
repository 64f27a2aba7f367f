#pragma once

#include <mpi.h>

#include "distributed/blocks/cluster_state.hpp"

namespace lacuna::detail::distributed {

/// Lets a cluster solve through PETSc, which is not started before the first solve. Call this before the cluster asks
/// to hear of MPI_Finalize: the last to ask hears first, and the ranks must have left their clusters when PETSc ends.
LACUNA_EXPORT void offer_petsc(ClusterState& cluster, MPI_Comm communicator);

}  // namespace lacuna::detail::distributed
