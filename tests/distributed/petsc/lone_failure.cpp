// PETSc fails on one rank while the other waits inside it. The job must end, with the error printed.
#include <petscksp.h>

#include <lacuna/distributed.hpp>
#include <lacuna/lacuna.hpp>

namespace {

PetscErrorCode copy_or_fail(PC /*preconditioner*/, Vec in, Vec out) {
  if (PetscGlobalRank != 1) return VecCopy(in, out);
  return PetscError(PETSC_COMM_SELF, __LINE__, "", "", PETSC_ERR_LIB, PETSC_ERROR_INITIAL, "a flaw of one rank");
}

PetscErrorCode make_flawed(PC preconditioner) {
  const PetscErrorCode code = PCSetType(preconditioner, PCSHELL);
  return code != 0 ? code : PCShellSetApply(preconditioner, copy_or_fail);
}

}  // namespace

int main(int count, char** arguments) {
  PetscInitialize(&count, &arguments, nullptr, nullptr);
  PCRegister("flawed", make_flawed);
  PetscOptionsInsertString(nullptr, "-pc_type flawed -lacuna_failure_timeout 0.2");
  lacuna::Context context({.threads = 1});
  const lacuna::Cluster cluster(context, PETSC_COMM_WORLD);
  const lacuna::MatrixBuilder<double> builder(context, cluster.size(), cluster.size());
  builder.add(cluster.rank(), cluster.rank(), 2);
  lacuna::ClusterSolver solver(cluster);
  solver.prepare(builder, 1);
  const lacuna::Array<double> x(context, std::vector{1.0});
  (void)solver.solve(x, x);
  return PetscFinalize();
}
