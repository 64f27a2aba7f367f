// The native back end chooses its code from the shape of a matrix. These shapes reach each choice.
#include <numbers>

#include "tests/solvers/support.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

/// `count` copies of a block along the diagonal. Each row also reads a row of an earlier copy, and the rows are
/// shuffled.
Triplets block_triangular(Random& random, const Triplets& block, int size, int count) {
  std::vector<int> rows(size * count);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::shuffle(rows, random);
  Triplets triplets;
  for (int first = 0; first < size * count; first += size) {
    for (const auto& t : block) triplets.emplace_back(rows[first + t.row()], first + t.col(), t.value());
    for (int row = first; row < first + size && first > 0; ++row) {
      triplets.emplace_back(rows[row], below(random, first), uniform(random) / 4);
    }
  }
  return triplets;
}

/// Variables with the given diagonal, under constraints that each involve them all.
Triplets dense_constraints(Random& random, const std::vector<double>& diagonal, int constraints) {
  const auto variables = static_cast<int>(diagonal.size());
  Triplets triplets;
  for (int variable = 0; variable < variables; ++variable) {
    triplets.emplace_back(variable, variable, diagonal[variable]);
    for (int row = variables; row < variables + constraints; ++row) {
      const double value = uniform(random);
      triplets.insert(triplets.end(), {{row, variable, value}, {variable, row, value}});
    }
  }
  return triplets;
}

class Shapes : public ::testing::Test {
 protected:
  void expect_solves(const Solver& solver, const Sparse& a, int columns, double tolerance = 1e-10) {
    const Dense x = random_dense(random, a.rows(), columns);
    EXPECT_TRUE(same(solver.solve(a * x), x, tolerance));
    EXPECT_TRUE(same(solver.solve_transposed(a.transpose() * x), x, tolerance));
  }

  /// Refinement would mend a substitution that is slightly wrong.
  static DirectOptions unrefined(Factorization method) {
    return {.method = method, .pivot_threshold = 0.5, .max_refinements = 0};
  }

  TestContext context;
  Random random{11};
};

TEST_F(Shapes, AChainStoresNoZeros) {
  const Sparse a = square(context, laplacian(500, 1, 1));
  for (const Factorization method : methods) {
    Solver solver(context, unrefined(method));
    EXPECT_EQ(solver.compute(a).stored_entries, method == lu ? 1498 : 999);
    expect_solves(solver, a, 1);
  }
}

TEST_F(Shapes, OnlyTheDiagonalBlocksOfABlockTriangularMatrixFillIn) {
  for (const auto& [side, count] : {std::pair{1, 60}, {2, 30}, {8, 3}, {13, 2}}) {
    if (side > 8 && context.device() != Device::cpu) continue;  // too slow on the simulator
    SCOPED_TRACE(side);
    const int size = side * side * side;
    const Triplets block = laplacian(side, side, side, 7, 1);
    Solver alone(context, {lu});
    const std::int64_t entries_of_one = alone.analyze(square(context, block)).factor_entries;
    const double log_determinant_of_one = alone.factorize(square(context, block)).log_determinant;

    const Sparse a = square(context, block_triangular(random, block, size, count));
    Solver solver(context, unrefined(lu));
    EXPECT_LT(solver.analyze(a).factor_entries, count * (1.2 * entries_of_one + size));
    const FactorReport report = solver.factorize(a);
    ASSERT_TRUE(is_ok(report));
    EXPECT_NEAR(report.log_determinant, count * log_determinant_of_one, 1e-8);
    for (const int columns : {1, 5}) expect_solves(solver, a, columns);

    KrylovSolver<double> krylov(context, {KrylovMethod::gmres});
    krylov.prepare(a, solver);
    Eigen::VectorXd x = Eigen::VectorXd::Zero(a.rows());
    EXPECT_EQ(krylov.solve(x, Eigen::VectorXd::Ones(a.rows())).iterations, 1);
  }
}

TEST_F(Shapes, ALargeTreeHasTheSameBitsAndTheSameFailureWithAnyNumberOfThreads) {
  LACUNA_ONLY_ON(Device::cpu);
  const ManyThreads many;
  constexpr int size = 40'000;
  Triplets tree{{0, 0, 1}};
  for (int node = 1; node < size; ++node) {
    const int parent = below(random, node);
    tree.insert(tree.end(), {{node, node, 1.5}, {parent, parent, 1}, {node, parent, -1}, {parent, node, -1}});
  }
  Triplets indefinite = tree;
  for (int k = 0; k < 5; ++k) indefinite.emplace_back(size - 1 - 1000 * k, size - 1 - 1000 * k, -100);
  const Eigen::VectorXd b = random_dense(random, size, 1);
  std::vector<std::pair<int, Eigen::VectorXd>> outcomes;
  for (const int threads : {1, 2, 7}) {
    TestContext own({.threads = threads});
    Solver solver(own, unrefined(llt));
    const FactorReport failure = solver.compute(square(own, indefinite));
    EXPECT_EQ(failure.status, Status::not_positive_definite);
    EXPECT_EQ(solver.factorize(square(own, tree)).stored_entries, 2 * size - 1);
    outcomes.emplace_back(failure.column, solver.solve(b));
    EXPECT_EQ(outcomes.back().first, outcomes.front().first);
    EXPECT_TRUE(same(outcomes.back().second, outcomes.front().second));
  }
}

TEST_F(Shapes, EqualRowsNeedNotHaveEqualColumns) {
  // Three unknowns a cell, coupled in full blocks; then with a column, and a whole block, missing above the diagonal.
  for (const int missing_columns : {0, 1, 3}) {
    Triplets triplets;
    for (const auto& t : laplacian(5, 5, 5, 30)) {
      for (int i = 0; i < 3; ++i) {
        for (int j = t.col() == t.row() + 1 ? missing_columns : 0; j < 3; ++j) {
          triplets.emplace_back(3 * t.row() + i, 3 * t.col() + j, i == j ? t.value() : uniform(random));
        }
      }
    }
    const Sparse a = square(context, triplets);
    Solver solver(context, unrefined(lu));
    ASSERT_TRUE(is_ok(solver.compute(a)));
    expect_solves(solver, a, 1);
  }
}

TEST_F(Shapes, RefactorizingHoldsNoMoreAndMoreMemory) {
  LACUNA_ONLY_ON(Device::cpu);
  const Sparse a = square(context, laplacian(18, 18, 18));
  Solver solver(context, {llt, Ordering::dissection});
  const AnalysisReport analysis = solver.analyze(a);
  const std::int64_t before = context.statistics().bytes_held;
  for (int step = 0; step < 8; ++step) {
    ASSERT_TRUE(is_ok(solver.factorize(a)));
    EXPECT_LT(context.statistics().bytes_held - before, 1.5 * analysis.bytes);
  }
  expect_solves(solver, a, 1);
}

TEST_F(Shapes, ASingularDiagonalBlockIsNamed) {
  Solver solver(context, {lu});
  const FactorReport report =
      solver.compute(sparse(context, Dense{{1, 5, 0, 1}, {0, 1, 2, 0}, {0, 2, 4, 3}, {0, 0, 0, 1}}));
  EXPECT_EQ(report.status, Status::singular);
  EXPECT_THAT(report.column, ::testing::AnyOf(1, 2));
}

TEST_F(Shapes, TheLastFactorizationHasNoEffectOnTheNext) {
  for (const Factorization method : {ldlt, lu}) {
    const Sparse analyzed = square(context, laplacian(40, 2, 1));
    Solver solver(context, {method});
    solver.analyze(analyzed);
    for (int trial = 0; trial < 12; ++trial) {
      // Every other matrix has weak diagonals in new places, and so needs other pivots.
      Triplets triplets = laplacian(40, 2, 1, 3 + uniform(random), method == lu ? uniform(random) : 0);
      for (auto& t : triplets) {
        if (t.row() == t.col() && trial % 2 == 1 && below(random, 4) == 0) t = {t.row(), t.col(), 1e-9};
      }
      const Sparse a = square(context, triplets);
      Solver fresh(context, {method});
      fresh.analyze(analyzed);
      ASSERT_TRUE(is_ok(fresh.factorize(a)));
      ASSERT_TRUE(solver.factorize(a).reused_analysis);
      const Eigen::VectorXd b = random_dense(random, 80, 1);
      const Eigen::VectorXd x = solver.solve(b);
      EXPECT_LT(backward_error(a, x, b), 1e-14);
      EXPECT_TRUE(same(solver.solve(b), x));
      EXPECT_TRUE(same(fresh.solve(b), x));
      EXPECT_TRUE(same(fresh.solve_transposed(b), solver.solve_transposed(b)));
    }
  }
}

TEST_F(Shapes, ARefactorizationFollowsAChangeOfUnits) {
  for (const Factorization method : methods) {
    Solver solver(context, {method});
    Triplets triplets = laplacian(30, 2, 1);
    const Eigen::VectorXd sums = dense(60, 60, triplets).rowwise().sum();
    ASSERT_TRUE(is_ok(solver.compute(square(context, triplets))));
    Eigen::VectorXd units(60);
    for (double& unit : units) unit = std::pow(10.0, 40 * uniform(random));
    for (auto& t : triplets) t = {t.row(), t.col(), t.value() * (units[t.row()] * units[t.col()])};
    ASSERT_TRUE(is_ok(solver.factorize(square(context, triplets))));
    EXPECT_TRUE(same(solver.solve(sums.cwiseProduct(units)).cwiseProduct(units), Dense::Ones(60, 1), 1e-9));
  }
}

TEST_F(Shapes, ARefilledMatrixOfBlocksIsFactorizedAnewWhileItsLastFactorIsInUse) {
  Sparse a = square(context, laplacian(6, 5, 1, 7, 1)).with_block_size(3);
  const Sparse first = square(context, laplacian(6, 5, 1, 7, 1));
  Solver solver(context, {lu});
  ASSERT_TRUE(is_ok(solver.compute(a)));
  KrylovSolver<double> krylov(context, {KrylovMethod::gmres});
  krylov.prepare(first, solver);
  for (const double diagonal : {9, 11}) {
    a.refill(laplacian(6, 5, 1, diagonal, 2));
    ASSERT_TRUE(solver.factorize(a).reused_analysis);
    expect_solves(solver, a, 1);
  }
  Eigen::VectorXd x;
  EXPECT_EQ(krylov.solve(x, Eigen::VectorXd::Ones(30)).iterations, 1);
}

TEST_F(Shapes, DenseRowsDoNotMakeTheFactorDense) {
  constexpr int variables = 1500;
  constexpr int constraints = 6;
  // In the second case a few variables are nearly free, and have to share pivots with the constraints.
  for (const int free_variables : {0, 3}) {
    std::vector<double> diagonal(variables, 1e-4);
    std::fill_n(diagonal.begin() + 100, free_variables, 1e-18);
    const Sparse a = square(context, dense_constraints(random, diagonal, constraints));
    for (const Factorization method : {ldlt, lu}) {
      SCOPED_TRACE(name_of(method));
      Solver solver(context, {method});
      const FactorReport report = solver.compute(a);
      ASSERT_TRUE(is_ok(report));
      EXPECT_LT(report.stored_entries, 4 * a.nonzeros());
      EXPECT_EQ(report.inertia.negative, method == ldlt ? constraints : 0);
      expect_solves(solver, a, 1, 1e-7);
    }
  }
}

TEST_F(Shapes, AConstraintOnTheMeanOfAChainOrAStripDelaysNoPivots) {
  LACUNA_ONLY_ON(Device::cpu);
  constexpr int length = 3000;
  for (const int width : {1, 4}) {
    Triplets triplets = laplacian(length, width, 1, width == 1 ? 2.0 : 2 + 2 * std::cos(std::numbers::pi / 5));
    const int size = length * width;
    for (int k = 0; k < size; ++k) triplets.insert(triplets.end(), {{size, k, 1}, {k, size, 1}});
    const Sparse a = square(context, triplets);
    for (const Factorization method : {ldlt, lu}) {
      SCOPED_TRACE(name_of(method));
      Solver solver(context, {method});
      const FactorReport report = solver.compute(a);
      ASSERT_TRUE(is_ok(report));
      EXPECT_LT(report.stored_entries, 6 * a.nonzeros()) << width;
      expect_solves(solver, a, 1, 1e-7);
    }
  }
}

TEST_F(Shapes, ManyRightHandSidesAreEachSolved) {
  LACUNA_ONLY_ON(Device::cpu);
  const std::vector<std::pair<Factorization, Triplets>> cases{{llt, laplacian(200, 2, 1)},
                                                              {llt, laplacian(13, 13, 13)},
                                                              {ldlt, hollow_grid(random, 8, true)},
                                                              {lu, laplacian(200, 2, 1, 6, 2)},
                                                              {lu, hollow_grid(random, 8, false)}};
  for (const auto& [method, triplets] : cases) {
    const Sparse a = square(context, triplets);
    Solver solver(context, unrefined(method));
    ASSERT_TRUE(is_ok(solver.compute(a)));
    for (const int columns : {2, 3, 4, 13, 41}) expect_solves(solver, a, columns, 1e-8);

    // Columns that are zero drop out at once, and the others need several steps.
    Solver mixed(context, {.method = method, .mixed_precision = true});
    ASSERT_TRUE(is_ok(mixed.compute(a)));
    Dense x = random_dense(random, a.rows(), 20);
    x.col(3).setZero();
    EXPECT_TRUE(same(mixed.solve(a * x), x, 1e-8));
    x(5, 17) = NAN;
    EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(x); }, "entry 5 of the right-hand side"));
  }
}

}  // namespace
}  // namespace lacuna::testing
