// Systems that can be solved, and what the options do.
#include "tests/solvers/iterative/support.hpp"
#include "tests/support/simulator.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

class Solving : public MethodTest {
 protected:
  Sparse a = square(context, laplacian(5, 4, 3, 6, needs_symmetry() ? 0 : 1));
  VectorXd b = random_vector(60);
};

INSTANTIATE_TEST_SUITE_P(, Solving, ::testing::ValuesIn(krylov_methods));

TEST_P(Solving, FindsAKnownSolutionAndReportsItsTrueResidual) {
  const VectorXd expected = random_vector(60);
  b = dense(a) * expected;
  const IterationReport report = solve(method(), a, b);
  ASSERT_TRUE(is_ok(report));
  EXPECT_TRUE(same(x, expected, 1e-6));
  EXPECT_LE(report.relative_residual, 1e-8);
  EXPECT_NEAR(report.relative_residual, relative_residual(a, x, b), 1e-14);
  EXPECT_NEAR(report.residual, report.relative_residual * b.norm(), 1e-14);
}

TEST_P(Solving, TheIdentityTakesOneIteration) {
  for (const VectorXd& right : {b, VectorXd(VectorXd::Unit(60, 3))}) {
    const IterationReport report = solve(method(), Sparse::identity(context, 60), right);
    ASSERT_TRUE(is_ok(report));
    EXPECT_EQ(report.iterations, 1);
    EXPECT_TRUE(same(x, right, 1e-15));
  }
}

TEST_P(Solving, NeedsNoMoreIterationsThanTheMatrixHasEigenvalues) {
  const VectorXd diagonal = column({1, 2, 5, 9}).replicate(15, 1);
  const IterationReport report = solve(method(), sparse(context, diagonal.asDiagonal()), b);
  ASSERT_TRUE(is_ok(report));
  EXPECT_EQ(report.iterations, 4);
}

TEST_P(Solving, AZeroRightHandSideGivesZeroEvenFromAWarmStart) {
  for (const bool warm_start : {false, true}) {
    x = b;
    const IterationReport report = solve(method(), a, VectorXd::Zero(60), jacobi, {.warm_start = warm_start});
    ASSERT_TRUE(is_ok(report));
    EXPECT_EQ(report.iterations, 0);
    EXPECT_EQ(report.relative_residual, 0);
    EXPECT_TRUE(same(x, VectorXd::Zero(60)));
  }
}

TEST_P(Solving, AnEmptySystemIsLegal) {
  const Sparse empty = Sparse::identity(context, 0);
  for (const Preconditioner kind : {none, jacobi, block_jacobi, incomplete_cholesky, incomplete_lu}) {
    x = b;
    EXPECT_TRUE(is_ok(solve({GetParam(), 30, true}, empty, VectorXd(), kind)));
    EXPECT_EQ(x.size(), 0);
  }
}

TEST_P(Solving, AWarmStartSavesIterations) {
  const int cold = solve(method(), a, b).iterations;
  EXPECT_EQ(solve(method(), a, b, none, {.warm_start = true}).iterations, 0);
  b += 1e-5 * random_vector(60);
  const IterationReport warm = solve(method(), a, b, none, {.warm_start = true});
  EXPECT_TRUE(is_ok(warm));
  EXPECT_LT(warm.iterations, cold * 2 / 3);
  EXPECT_LE(relative_residual(a, x, b), 1e-8);
}

TEST_P(Solving, AnAbsurdWarmStartIsDropped) {
  x = 1e200 * random_vector(60);
  b *= 1e-200;
  EXPECT_TRUE(is_ok(solve(method(), a, b, none, {.warm_start = true})));
  EXPECT_LE(relative_residual(a, x, b), 1e-8);
}

TEST_P(Solving, StopsAtTheLooserOfTheTwoTolerances) {
  b *= 1e30;
  const IterationReport report = solve(method(), a, b, none, {.tolerance = 1e-12, .absolute_tolerance = 1e28});
  ASSERT_TRUE(is_ok(report));
  EXPECT_LE(relative_residual(a, x, b) * b.norm(), 1e28);
  EXPECT_GE(relative_residual(a, x, b) * b.norm(), 1e26);
}

TEST_P(Solving, TheCallbackHearsOfEachIterationAndItsEstimateIsTrue) {
  std::vector<IterationProgress> heard;
  const auto listen = [&](const IterationProgress& progress) {
    heard.push_back(progress);
    return progress.iterations < 3;
  };
  const IterationReport report = solve(method(), a, b, incomplete_lu, {.progress = listen});
  EXPECT_EQ(report.status, Status::stopped);
  ASSERT_EQ(heard.size(), 3);
  EXPECT_EQ(heard[0].iterations, 1);
  EXPECT_EQ(report.iterations, 3);
  EXPECT_NEAR(heard[2].relative_residual, relative_residual(a, x, b), 1e-12);
}

TEST_P(Solving, TheUnitsDoNotMatterInDouble) {
  for (const auto& [a_unit, b_unit] : {std::pair{1.0, 1e-200}, {1.0, 1e300}, {1e200, 1.0}, {1e-200, 1e-310}}) {
    for (const Preconditioner kind : {none, jacobi}) {
      EXPECT_TRUE(is_ok(solve(method(), a_unit * a, b_unit * b, kind))) << a_unit << ' ' << b_unit;
      EXPECT_LE(relative_residual<double>(a_unit * a, x, b_unit * b), 1e-8);
    }
  }
}

TEST_P(Solving, TheUnitsDoNotMatterInFloat) {
  KrylovSolver<float> solver(context, method());
  for (const auto& [a_unit, b_unit] : {std::pair{1.0, 1e-25}, {1.0, 1e37}, {1e30, 1.0}, {1e-30, 1e-30}}) {
    const SparseMatrix<float> scaled = sparse<float>(context, a_unit * dense(a));
    const Eigen::VectorXf right = (b_unit * b).cast<float>();
    for (const Preconditioner kind : {none, incomplete_lu}) {
      Eigen::VectorXf left;
      solver.prepare(scaled, kind);
      EXPECT_TRUE(is_ok(solver.solve(left, right))) << a_unit << ' ' << b_unit;
      EXPECT_LE(relative_residual(scaled, left, right), 1.001e-3);
    }
  }
}

/// The penalties are all of |b|, so the first iteration already leaves a small residual.
TEST_P(Solving, PenaltiesDoNotHideTheOtherEquations) {
  const int size = on_simulator() ? 9 : 41;
  const auto check = [&]<class T>(T penalty, double tolerance) {
    Triplets path{{0, 0, penalty}, {size - 1, size - 1, penalty}};
    for (int k = 0; k + 1 < size; ++k)
      path.insert(path.end(), {{k, k, 1}, {k + 1, k + 1, 1}, {k, k + 1, -1}, {k + 1, k, -1}});
    const SparseMatrix<T> held = square<T>(context, path);
    const Eigen::VectorX<T> right = penalty * Eigen::VectorX<T>::Unit(size, size - 1);
    KrylovSolver<T> solver(context, method());
    Eigen::VectorX<T> left;
    solver.prepare(held, jacobi);
    ASSERT_TRUE(is_ok(solver.solve(left, right)));
    EXPECT_NEAR(left[size / 2], 0.5, tolerance);

    solver.prepare([&](const Array<T>& in, const Array<T>& out) { out.assign(held * in); });
    const IterationReport plain = solver.solve(left, right, {.max_iterations = 10 * size});
    EXPECT_TRUE(!plain.ok() || std::abs(left[size / 2] - 0.5) < tolerance) << left[size / 2];

    const IterationReport cut_short = solver.solve(left, right, {.max_iterations = 2});
    EXPECT_EQ(cut_short.status, Status::not_converged);
    EXPECT_THAT(cut_short.message, ::testing::HasSubstr("small coefficients"));
  };
  check(1e6F, 0.05);
  check(1e12, 1e-6);
}

TEST_P(Solving, TakesBlocksAndArraysOfVectorsInAnyStorage) {
  using Triple = Eigen::Vector3d;
  std::vector<Triple> triples(20);
  for (int k = 0; k < 20; ++k) triples[k] = b.segment<3>(3 * k);
  const Array<Triple> in_place(context, triples, {.storage = Storage::separate});
  KrylovSolver<Array<Triple>> solver(context, method());
  solver.prepare(a.with_block_size(3), block_jacobi);
  ASSERT_TRUE(is_ok(solver.solve(in_place, in_place)));
  triples = in_place.to_vector();
  EXPECT_LE(relative_residual<double>(a, VectorXd::Map(triples[0].data(), 60), b), 1e-8);
}

TEST_P(Solving, KeepsTheMatrixAsItWasPrepared) {
  KrylovSolver<double> solver(context, method());
  Sparse changing = 1.0 * a;
  solver.prepare(changing);
  changing.set_coeff(0, 0, 100);
  ASSERT_TRUE(is_ok(solver.solve(x, b)));
  EXPECT_LE(relative_residual(a, x, b), 1e-8);
}

TEST_P(Solving, AConstantNullSpaceGivesTheSolutionOfMeanZero) {
  a = square(context, floating_laplacian(random, 5, 4, 3));
  VectorXd expected = random_vector(60);
  expected.array() -= expected.mean();
  for (const Preconditioner kind : {none, jacobi, incomplete_cholesky}) {
    x = VectorXd::Constant(60, 3);
    ASSERT_TRUE(is_ok(solve({.method = GetParam(), .constant_null_space = true}, a, dense(a) * expected, kind,
                            {.warm_start = true})));
    EXPECT_TRUE(same(x, expected, 1e-6));
  }
}

/// The Krylov space of a tiny system runs out, which leaves a method with nothing but rounding error.
TEST_P(Solving, TinySingularSystemsAreSolved) {
  KrylovSolver<double> wide(context, {.method = GetParam(), .constant_null_space = true});
  KrylovSolver<float> narrow(context, {.method = GetParam(), .constant_null_space = true});
  for (int round = 0; round < (on_simulator() ? 8 : 400); ++round) {
    const Triplets triplets = floating_laplacian(random, 2 + round % 3, 1 + round / 3 % 2, 1);
    const Preconditioner kind = std::array{none, jacobi, incomplete_cholesky}[below(random, 3)];
    a = square(context, triplets);
    b = a * random_vector(a.rows());
    wide.prepare(a, kind);
    ASSERT_TRUE(is_ok(wide.solve(x, b))) << round;
    EXPECT_LE(relative_residual(a, x, b), 1e-8);
    Eigen::VectorXf left;
    narrow.prepare(square<float>(context, triplets), kind);
    ASSERT_TRUE(is_ok(narrow.solve(left, b.cast<float>()))) << round;
  }
}

TEST_P(Solving, GivenNullVectorsMayBeDependentAndOfAnyLength) {
  Dense islands = Dense::Zero(24, 24);
  islands.topLeftCorner(12, 12) = dense(12, 12, floating_laplacian(random, 3, 2, 2));
  islands.bottomRightCorner(12, 12) = dense(12, 12, floating_laplacian(random, 2, 3, 2));
  const auto levels = [&](double first, double second) {
    std::vector values(12, first);
    values.resize(24, second);
    return Array<double>(context, values);
  };
  VectorXd expected = random_vector(24);
  expected.head(12).array() -= expected.head(12).mean();
  expected.tail(12).array() -= expected.tail(12).mean();

  KrylovSolver<double> solver(context, method());
  solver.prepare(sparse(context, islands), jacobi);
  solver.set_null_space({levels(1e-200, 3e-200), levels(0, 0), levels(0.1, 0.3), levels(1e200, 0), levels(1, 7)});
  ASSERT_TRUE(is_ok(solver.solve(x, islands * expected)));
  EXPECT_TRUE(same(x, expected, 1e-6));
}

TEST_P(Solving, GivesTheSameBitsWithAnyNumberOfThreads) {
  LACUNA_ONLY_ON(Device::cpu);
  const ManyThreads many;
  const Triplets triplets = laplacian(30, 30, 30, 7);
  b = random_vector(27000);
  const auto solve_with = [&](int threads) {
    Context own({.threads = threads});
    KrylovSolver<double> solver(own, method());
    solver.prepare(square(own, triplets), jacobi);
    EXPECT_TRUE(is_ok(solver.solve(x, b)));
    return x;
  };
  EXPECT_TRUE(solve_with(1) == solve_with(5));
}

using Krylov = KrylovTest;

TEST_F(Krylov, MinresAndGmresSolveASaddlePoint) {
  const Sparse a = square(context, saddle_point(3, 3, 2));
  const VectorXd b = random_vector(a.rows());
  for (const KrylovMethod method : {minres, gmres}) {
    for (const Preconditioner kind : {none, jacobi}) {
      EXPECT_TRUE(is_ok(solve({method}, a, b, kind)));
      EXPECT_LE(relative_residual(a, x, b), 1e-8);
    }
  }
}

TEST_F(Krylov, GmresRestartsAsOftenAsItMust) {
  const Sparse a = square(context, laplacian(4, 4, 2, 6, 1));
  const VectorXd b = random_vector(32);
  const IterationReport whole = solve({gmres, 40}, a, b);
  const IterationReport restarted = solve({gmres, 2}, a, b);
  EXPECT_TRUE(is_ok(restarted));
  EXPECT_GT(restarted.iterations, whole.iterations);
  EXPECT_LE(relative_residual(a, x, b), 1e-8);
}

TEST_F(Krylov, SolvesAnUnsymmetricSystemWhoseTwoNullSpacesDiffer) {
  const Dense a = VectorXd::LinSpaced(24, 1, 3).asDiagonal() * dense(24, 24, floating_laplacian(random, 4, 3, 2));
  VectorXd expected = random_vector(24);
  expected.array() -= expected.mean();
  ASSERT_TRUE(is_ok(solve({.method = gmres, .constant_null_space = true}, sparse(context, a), a * expected)));
  EXPECT_TRUE(same(x, expected, 1e-6));
}

TEST_F(Krylov, VectorsStayOnTheGpu) {
  if (!on_simulator()) GTEST_SKIP() << "this needs the simulator";
  const Sparse a = square(context, laplacian(14, 14, 14, 30));
  const Array<double> b(context, std::vector(a.rows(), 1.0));
  const Array<double> solution(context, a.rows());
  (void)(a * b);
  KrylovSolver<double> solver(context);
  EXPECT_LT(bytes_copied_by([&] { solver.prepare(a, jacobi); }), 1000);
  for (const Preconditioner kind : {jacobi, incomplete_cholesky}) {
    solver.prepare(a, kind);
    EXPECT_LT(bytes_copied_by([&] { EXPECT_TRUE(is_ok(solver.solve(solution, b))); }), 1000);
    const std::vector<double> values = solution.to_vector();
    EXPECT_LE(relative_residual<double>(a, VectorXd::Map(values.data(), a.rows()), VectorXd::Ones(a.rows())), 1e-8);
  }
}

TEST_P(Solving, AnAnswerInFloatIsAccurateOrNotOkThoughASmallResidualSaysLittle) {
  const int size = on_simulator() ? 21 : 1001;
  const auto expect_right_or_not_ok = [&](double hold, const VectorXd& expected) {
    Triplets path{{0, 0, hold}, {size - 1, size - 1, hold}};
    for (int k = 0; k + 1 < size; ++k)
      path.insert(path.end(), {{k, k, 1}, {k + 1, k + 1, 1}, {k, k + 1, -1}, {k + 1, k, -1}});
    KrylovSolver<float> solver(context, method());
    solver.prepare(square<float>(context, path));
    Eigen::VectorXf found;
    const IterationReport report = solver.solve(found, (square(context, path) * expected).cast<float>());
    EXPECT_TRUE(report.ok() || GetParam() != cg || hold > 1) << report.message;
    if (!report.ok()) return;
    EXPECT_LT((found.cast<double>() - expected).norm(), 0.02 * expected.norm()) << hold;
  };
  expect_right_or_not_ok(1, VectorXd::LinSpaced(size, 1, size));
  expect_right_or_not_ok(1, random_vector(size));
  expect_right_or_not_ok(1e6, VectorXd::LinSpaced(size, 0, 1));
}

TEST_P(Solving, AnAnswerInFloatThatIsStillChangingIsNotOkUnlessAToleranceIsGiven) {
  LACUNA_ONLY_ON(Device::cpu);
  const SparseMatrix<float> path = square<float>(context, laplacian(1001, 1, 1, 2));
  const Eigen::VectorXf right = path * random_vector(1001).cast<float>();
  KrylovSolver<float> solver(context, method());
  solver.prepare(path);
  Eigen::VectorXf found;
  const IterationReport report = solver.solve(found, right, {.max_iterations = 80});
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_THAT(report.message, ::testing::HasSubstr("still changing"));
  const IterationReport loose = solver.solve(found, right, {.tolerance = 1e-3, .max_iterations = 80});
  EXPECT_TRUE(is_ok(loose));
  for (const int more : {0, 2})
    EXPECT_EQ(solver.solve(found, right, {.max_iterations = loose.iterations + more}).status, Status::not_converged);
  const auto is_early = [&](const IterationProgress& progress) { return progress.iterations <= loose.iterations; };
  EXPECT_EQ(solver.solve(found, right, {.progress = is_early}).status, Status::stopped);
}

TEST_P(Solving, ARefillReachesNeitherTheOperatorNorThePreconditioner) {
  const Triplets before = laplacian(3, 2, 2);
  const Triplets after = laplacian(3, 2, 2, 60);
  b = random_vector(12);
  const auto expect_unchanged = [&](const auto& refill, const auto& prepare) {
    Sparse changing = square(context, before);
    changing.refill(before);
    KrylovSolver<double> solver(context, method());
    Solver factor(context);
    ASSERT_TRUE(is_ok(factor.compute(changing)));
    prepare(solver, changing, factor);
    VectorXd expected;
    ASSERT_TRUE(is_ok(solver.solve(expected, b)));
    const VectorXd factors_answer = factor.solve(b);
    for (int time = 0; time < 2; ++time) refill(changing);
    EXPECT_EQ(factor.solve(b), factors_answer);
    ASSERT_TRUE(is_ok(factor.factorize(changing)));
    ASSERT_TRUE(is_ok(solver.solve(x, b)));
    EXPECT_EQ(x, expected);
    EXPECT_TRUE(same(dense(12, 12, before) * x, b, 1e-7));
    EXPECT_TRUE(same(dense(12, 12, after) * factor.solve(b), b, 1e-12));
  };
  const std::function<void(Sparse&)> refills[] = {
      [&](Sparse& matrix) { matrix.refill(after); },
      [&](Sparse& matrix) {
        const MatrixBuilder<double> builder(context, 12, 12);
        for (const auto& entry : after) builder.add(entry.row(), entry.col(), entry.value());
        builder.refill(matrix);
      },
      [&](Sparse& matrix) {
        matrix.refill(Array<int>(context, after | std::views::transform(&Eigen::Triplet<double>::row)),
                      Array<int>(context, after | std::views::transform(&Eigen::Triplet<double>::col)),
                      Array<double>(context, after | std::views::transform(&Eigen::Triplet<double>::value)));
      }};
  for (const auto& refill : refills) {
    expect_unchanged(refill, [](auto& solver, const Sparse& matrix, const Solver&) { solver.prepare(matrix, jacobi); });
    expect_unchanged(refill, [](auto& solver, const Sparse& matrix, const Solver& m) { solver.prepare(matrix, m); });
  }
}

}  // namespace
}  // namespace lacuna::testing
