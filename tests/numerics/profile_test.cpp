// Work on matrices is in the profile.
#include <gmock/gmock.h>

#include <map>

#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using Calls = std::map<std::string, std::int64_t>;

class MatrixProfile : public ::testing::Test {
 protected:
  /// Since this was last called.
  Calls calls() {
    Calls found;
    for (const KernelProfile& row : profile(context)) {
      if (row.name.starts_with('(')) found[row.name] = row.launches;
    }
    reset_profile(context);
    return found;
  }

  TestContext context;
  std::vector<Eigen::Triplet<double>> triplets{{0, 0, 2}, {0, 1, -1}, {1, 0, -1}, {1, 1, 2}};
  SparseMatrix<double> a = SparseMatrix<double>::from_triplets(context, 2, 2, triplets);
  Array<double> b{context, std::vector{1.0, 2.0}, {.differentiable = true}};
};

TEST_F(MatrixProfile, EachAssemblyCountsOnce) {
  EXPECT_EQ(calls(), (Calls{{"(assembly)", 1}}));
  const MatrixBuilder<double> builder(context, 2, 2);
  kernel(context, "diagonal", [&] { parallel_for(2, [&](Int i) { add_entry(builder, i, i, 1.0); }); })();
  (void)builder.build();
  EXPECT_EQ(calls(), (Calls{{"(assembly)", 1}}));
}

TEST_F(MatrixProfile, ADirectSolverCountsItsStepsAndThoseOfItsGradient) {
  reset_profile(context);
  DirectSolver<double> solver(context, {Factorization::llt});
  ASSERT_TRUE(solver.compute(a).ok());
  ASSERT_TRUE(solver.factorize(a).ok());
  (void)solver.solve(Eigen::VectorXd::Ones(2).eval());
  EXPECT_EQ(calls(), (Calls{{"(analysis)", 1}, {"(factorization)", 2}, {"(direct solve)", 1}}));

  Tape tape(context);
  const Scalar<double> loss(context, {.differentiable = true});
  tape.record([&] { loss.assign(sum(solver.solve(b))); });
  tape.backward(loss);
  EXPECT_EQ(calls(), (Calls{{"(direct solve)", 2}}));
}

TEST_F(MatrixProfile, AnIterativeSolverCountsItsSteps) {
  reset_profile(context);
  KrylovSolver<double> solver(context);
  solver.prepare(a);
  ASSERT_TRUE(solver.solve(Array<double>(context, 2), b).ok());
  EXPECT_EQ(calls(), (Calls{{"(preconditioner)", 1}, {"(iterative solve)", 1}}));
}

}  // namespace
}  // namespace lacuna::testing
