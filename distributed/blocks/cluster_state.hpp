#pragma once

#include "core/context_state.hpp"
#include "distributed/blocks/division.hpp"
#include "distributed/ranks/communicator.hpp"

namespace lacuna::detail {
class Ranks;
}

namespace lacuna::detail::distributed {

class Backend;
struct BackendProblem;

/// What a Cluster shares with its trees, which may outlive it.
struct ClusterState {
  std::shared_ptr<ContextState> context;
  Communicator ranks;
  std::vector<std::shared_ptr<Division>> divisions{};
  std::function<std::shared_ptr<Backend>(BackendProblem)> make_backend{};  ///< of solves; empty without PETSc
  std::shared_ptr<Ranks> for_tapes{};
  std::string way_to_petsc = "build Lacuna with -DLACUNA_MPI=ON -DLACUNA_PETSC=ON";
};

}  // namespace lacuna::detail::distributed
