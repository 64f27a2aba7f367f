// This runs on ranks that are threads, which never have PETSc, and under MPI in a build without it.
#include <lacuna/distributed/cluster_solver.hpp>

#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

TEST(WithoutPetsc, ADistributedSolveIsRefusedWithTheRemedy) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Disc disc({context, &cluster});
    EXPECT_TRUE(throws<UsageError>([&] { (void)solve_poisson(disc.v, disc.u); }, "PoissonSolver", "-DLACUNA_PETSC=ON"));
    EXPECT_TRUE(throws<UsageError>([&] { const ClusterSolver solver(cluster); }, "ClusterSolver", "-DLACUNA_PETSC=ON"));
  });
}

}  // namespace
}  // namespace lacuna::testing
