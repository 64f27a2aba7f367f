// lacuna_sim._petsc, the only module that links MPI and PETSc. A build has it only with LACUNA_PETSC.
#include <nanobind/nanobind.h>

#include <lacuna/distributed/cluster.hpp>

#include "distributed/petsc/petsc.hpp"
#include "distributed/solve/backend.hpp"

namespace lacuna::python {
namespace {

namespace distributed = detail::distributed;

/// Destroying PETSc's objects may involve all ranks, and Python collects garbage at a different time on each. So the
/// cluster keeps every back end until the next is made, and then frees those that no rank uses.
void free_backends_together(distributed::ClusterState& cluster) {
  using Backends = std::vector<std::shared_ptr<distributed::Backend>>;
  cluster.make_backend = [&ranks = cluster.ranks, make = std::move(cluster.make_backend),
                          kept = Backends()](distributed::BackendProblem problem) mutable {
    std::erase_if(kept, [&](const Backends::value_type& each) { return !ranks.any(each.use_count() > 1); });
    return kept.emplace_back(make(std::move(problem)));
  };
}

/// Returns false unless this module's MPI is running, as it is if mpi4py has the same.
bool offer(const BasicCluster& cluster, MPI_Fint communicator) {
  int is_running = 0;
  MPI_Initialized(&is_running);
  if (is_running == 0) return false;
  distributed::ClusterState& state = *detail::Internals::of(cluster).state();
  offer_petsc(state, MPI_Comm_f2c(communicator));
  free_backends_together(state);
  return true;
}

#ifdef OPEN_MPI
constexpr bool is_for_open_mpi = true;
#else
constexpr bool is_for_open_mpi = false;
#endif

}  // namespace
}  // namespace lacuna::python

NB_MODULE(_petsc, module) {
  module.import_("lacuna_sim._kernels");  // which binds the cluster
  module.attr("is_for_open_mpi") = lacuna::python::is_for_open_mpi;
  module.def("offer", lacuna::python::offer);
}
