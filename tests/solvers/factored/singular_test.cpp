#include "tests/solvers/factored/support.hpp"

namespace lacuna::testing {
namespace {

class SingularSystems : public FactoredTest {
 protected:
  /// Checks the null spaces, and that a solution is the shortest.
  void check(const Sparse& a, Factorization method, int nullity) {
    SCOPED_TRACE(name_of(method));
    Solver solver(context, {.method = method, .allow_singular = true});
    report = solver.compute(a);
    ASSERT_TRUE(is_ok(report));
    ASSERT_EQ(report.nullity, nullity);
    const Sparse right = null_space(solver);
    const Sparse left = left_null_space(solver);
    ASSERT_EQ(right.columns(), nullity);
    EXPECT_LE((a * right).norm(), 1e-12 * a.norm());
    EXPECT_LE((left.transpose() * a).norm(), 1e-12 * a.norm());
    EXPECT_LT((right.transpose() * right - Sparse::identity(context, nullity)).norm(), 1e-12);

    const VectorXd b = a * noise(a.rows());
    const VectorXd x = solver.solve(b);
    EXPECT_LT(backward_error(a, x, b), 1e-12);
    EXPECT_LE(right.transpose_times(x).norm(), 1e-12 * x.norm());
    const VectorXd c = a.transpose_times(noise(a.rows()));
    EXPECT_LT(backward_error(a.transpose(), solver.solve_transposed(c), c), 1e-12);
    EXPECT_TRUE(throws<NumericalError>(
        [&] { (void)solver.solve(b + left * VectorXd::Constant(nullity, 1e-4 * b.norm())); }, "no solution"));
  }

  FactorReport report;
};

TEST_F(SingularSystems, AFloatingNetworkHasTheConstants) {
  const Sparse a = square(context, floating_laplacian(random, 7, 6, 5));
  for (const Factorization method : methods) check(a, method, 1);
  check(a * 1e80, ldlt, 1);
  EXPECT_EQ(std::pair(report.inertia.positive, report.inertia.negative), std::pair(209, 0));
  EXPECT_EQ(report.determinant_sign, 0);
}

TEST_F(SingularSystems, AFreeBodyHasSixMotions) {
  for (const auto material : {homogeneous, lattice}) check(Solid<3>(9, 3, 3).free_stiffness(context, material), llt, 6);
}

TEST_F(SingularSystems, EachIslandAndEachEmptyRowCounts) {
  Triplets triplets;
  for (int island = 0; island < 300; ++island)
    std::ranges::copy(free_path(4, 5 * island + 1), std::back_inserter(triplets));
  check(square(context, triplets), ldlt, 600);
}

TEST_F(SingularSystems, ADenseConstraintMayRepeatOthers) {
  constexpr int size = 800;
  for (int draw = 0; draw < 4; ++draw) {
    Triplets triplets = free_path(size / 2);
    std::ranges::copy(free_path(size / 2, size / 2), std::back_inserter(triplets));
    for (int k = 0; k < size; ++k) {
      std::array<int, 4> weights{below(random, 3) - 1, below(random, 3) - 1, below(random, 3) - 1};
      weights[3] = weights[0] + weights[1];
      for (int row = 0; row < 4; ++row) {
        triplets.emplace_back(size + row, k, weights[row]);
        triplets.emplace_back(k, size + row, weights[row]);
      }
    }
    for (const Factorization method : {ldlt, lu}) check(square(context, triplets), method, 1);
  }
}

TEST_F(SingularSystems, ALargeStarHasTheConstants) {
  LACUNA_ONLY_ON(Device::cpu);
  Triplets triplets;
  for (int k = 1; k < 30'000; ++k) triplets.insert(triplets.end(), {{k, k, 1}, {0, 0, 1}, {k, 0, -1}, {0, k, -1}});
  for (const Factorization method : methods) check(square(context, triplets), method, 1);
}

TEST_F(SingularSystems, OnePartMayHaveManyNullVectors) {
  const Dense thin = noise(70, 30);
  check(sparse(context, thin * thin.transpose()), ldlt, 40);
  check(sparse(context, thin * noise(30, 70)), lu, 40);
}

TEST_F(SingularSystems, RepeatedConstraintsLeaveASaddlePointItsInertia) {
  Triplets triplets = laplacian(10, 1, 1);
  for (const int row : {10, 11, 12})
    triplets.insert(triplets.end(), {{row, 2, 1}, {2, row, 1}, {row, 7, -1}, {7, row, -1}});
  const Sparse a = square(context, triplets);
  check(a, ldlt, 2);
  EXPECT_EQ(std::pair(report.inertia.positive, report.inertia.negative), std::pair(10, 1));
  EXPECT_EQ(Solver(context, {.method = llt, .allow_singular = true}).compute(a).status, Status::not_positive_definite);
}

TEST_F(SingularSystems, AnUnsymmetricMatrixHasTwoNullSpaces) {
  Triplets shift;
  Triplets markov;
  for (int k = 0; k < 19; ++k) {
    shift.emplace_back(k, k + 1, 1);
    markov.insert(markov.end(), {{k, k + 1, 1}, {k, k, -1}, {k + 1, k, 2}, {k + 1, k + 1, -2}});
  }
  check(square(context, shift), lu, 1);
  check(square(context, markov), lu, 1);
}

TEST_F(SingularSystems, ALargeSolutionHidesNoImbalance) {
  LACUNA_ONLY_ON(Device::cpu);
  constexpr int size = 50'000;
  Solver solver(context, {.method = ldlt, .allow_singular = true});
  ASSERT_EQ(solver.compute(square(context, free_path(size))).nullity, 1);
  const VectorXd b = VectorXd::LinSpaced(size, 1, -1);
  const VectorXd x = solver.solve(b);
  EXPECT_NEAR((x[0] - x[size - 1]) / (size * (size + 1.0) / 6), 1, 1e-6);
  EXPECT_TRUE(throws<NumericalError>([&] { (void)solver.solve((b.array() + 2e-5).matrix()); }, "no solution"));
}

TEST_F(SingularSystems, TheSolverFollowsEachNewMatrix) {
  Solver solver(context, {.method = ldlt, .allow_singular = true});
  const Sparse singular = square(context, free_path(2));
  ASSERT_EQ(solver.factorize(singular).nullity, 1);
  EXPECT_THAT(solver.solve(Array<double>(context, std::vector{2.0, -2.0})).to_vector(),
              ::testing::Pointwise(::testing::DoubleNear(1e-15), {1, -1}));
  EXPECT_EQ(condition_estimate(solver), INFINITY);
  EXPECT_TRUE(throws<NumericalError>([&] { (void)solver.selected_inverse(); }, "singular"));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)solver.solve(column({0, NAN})); }, "entry 1"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(column({0})); }, "1 numbers"));
  EXPECT_TRUE(throws<UsageError>([&] { KrylovSolver<double>(context).prepare(singular, solver); }, "singular"));
  ASSERT_EQ(solver.factorize(Sparse::identity(context, 2)).nullity, 0);
  EXPECT_TRUE(same(solver.solve(column({1, 2})), column({1, 2})));
  EXPECT_EQ(null_space(solver).columns(), 0);
  ASSERT_EQ(solver.factorize(singular * 0).nullity, 2);
  EXPECT_TRUE(same(solver.solve(column({0, 0})), column({0, 0})));
  solver.analyze(singular);
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(column({0, 0})); }, "without a factor"));
}

TEST_F(SingularSystems, RoundingToFloatLeavesTheNullSpace) {
  const SparseMatrix<float> a = square<float>(context, floating_laplacian(random, 6, 6, 6));
  DirectSolver<float> solver(context, {.method = ldlt, .allow_singular = true});
  ASSERT_EQ(solver.compute(a).nullity, 1);
  const Eigen::VectorXf b = a * Eigen::VectorXf(noise(216).cast<float>());
  EXPECT_LT(backward_error(a, solver.solve(b).cast<double>(), b.cast<double>()), 1e-6);
}

TEST_F(SingularSystems, TheBitsDoNotDependOnTheThreads) {
  EXPECT_TRUE(is_the_same_on_any_threads([](Context& own) {
    const Sparse a = Solid<3>(8, 8, 8).free_stiffness(own);
    Solver solver(own, {.method = ldlt, .allow_singular = true});
    EXPECT_EQ(solver.compute(a).nullity, 6);
    return VectorXd(solver.solve(a * VectorXd::LinSpaced(a.rows(), 0, 1)));
  }));
}

}  // namespace
}  // namespace lacuna::testing
