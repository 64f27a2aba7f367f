#include "tests/solvers/factored/support.hpp"

namespace lacuna::testing {
namespace {

using LeastSquares = FactoredTest;

TEST_F(LeastSquares, TheSolutionMeetsTheNormalEquations) {
  const Dense a = noise(40, 12);
  const Dense b = noise(40, 35);
  EXPECT_TRUE(same(least_squares(sparse(context, a), b), (a.transpose() * a).inverse() * a.transpose() * b, 1e-13));
}

TEST_F(LeastSquares, AWideMatrixGetsTheShortestSolution) {
  const Dense a = noise(12, 40);
  const VectorXd b = noise(12);
  EXPECT_TRUE(same(least_squares(sparse(context, a), b), a.transpose() * (a * a.transpose()).inverse() * b, 1e-13));
}

TEST_F(LeastSquares, AConditionNumberIsNotSquared) {
  // Lauchli's matrix, whose normal equations round to a singular matrix.
  for (const double small : {0x1p-10, 0x1p-20, 0x1p-30, 0x1p-36}) {
    const Dense a{{1, 1, 1}, {small, 0, 0}, {0, small, 0}, {0, 0, small}};
    const VectorXd x = column({1, 2, 3});
    const VectorXd residual = column({small, -1, -1, -1}) * small;
    EXPECT_TRUE(same(least_squares(sparse(context, a), a * x + residual), x, 1e-6)) << small;
  }
}

TEST_F(LeastSquares, TheUnitsOfTheColumnsDoNotMatter) {
  const Dense a = noise(20, 3);
  const VectorXd units = column({1e-60, 1, 1e60});
  const VectorXd x = least_squares(sparse(context, a * units.asDiagonal()), a * column({1, 2, 3}));
  EXPECT_TRUE(same(x.cwiseProduct(units), column({1, 2, 3}), 1e-13));
}

TEST_F(LeastSquares, RankDeficiencyIsNamed) {
  Dense a = noise(30, 6);
  a.col(4) = 0.3 * a.col(1) - 0.7 * a.col(2);
  LeastSquaresSolver<double> solver(context);
  const LeastSquaresReport report = solver.compute(sparse(context, a));
  EXPECT_EQ(report.status, Status::rank_deficient);
  EXPECT_THAT(report.message, ::testing::ContainsRegex("column [124] "));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)solver.solve(noise(30)); }, "rank-deficient"));
  EXPECT_EQ(LeastSquaresSolver<float>(context).compute(sparse<float>(context, a)).status, Status::rank_deficient);
  EXPECT_TRUE(throws<NumericalError>([&] { (void)least_squares(sparse(context, a.transpose()), noise(6)); }, "row"));
  EXPECT_EQ(solver.compute(sparse(context, Dense::Zero(3, 2))).status, Status::rank_deficient);
}

TEST_F(LeastSquares, ArraysFloatsAndEmptyProblemsAreSolved) {
  const SparseMatrix<float> a = sparse<float>(context, Dense{{1, 0}, {1, 1}, {1, 2}});
  EXPECT_THAT(least_squares(a, Array<float>(context, std::vector{1.F, 2.F, 6.F})).to_vector(),
              ::testing::ElementsAre(0.5, 2.5));
  EXPECT_EQ(least_squares(sparse(context, Dense(3, 0)), noise(3)).size(), 0);
  EXPECT_TRUE(same(least_squares(sparse(context, Dense(0, 2)), VectorXd()), column({0, 0})));
  EXPECT_TRUE(same(least_squares(sparse(context, Dense{{1}, {1}}), column({1, -1})), column({0}), 1e-16));
}

TEST_F(LeastSquares, BadInputIsRefused) {
  LeastSquaresSolver<double> solver(context);
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(noise(2)); }, "compute"));
  EXPECT_EQ(solver.compute(sparse(context, Dense{{1}, {NAN}})).status, Status::not_finite);
  ASSERT_TRUE(solver.compute(sparse(context, Dense{{1}, {2}})).ok());
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(noise(3)); }, "2 x 1"));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)solver.solve(column({0, INFINITY})); }, "entry 1"));
}

TEST_F(LeastSquares, TheBitsDoNotDependOnTheThreads) {
  Triplets triplets = laplacian(14, 14, 14);
  for (int k = 0; k < 2744; ++k) triplets.insert(triplets.end(), {{2744 + k, k, uniform(random)}, {5488, k, 1}});
  const VectorXd b = noise(5489);
  EXPECT_TRUE(is_the_same_on_any_threads(
      [&](Context& own) { return VectorXd(least_squares(Sparse::from_triplets(own, 5489, 2744, triplets), b)); }));
}

}  // namespace
}  // namespace lacuna::testing
