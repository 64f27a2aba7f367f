// Each way to fail has its status or its error, and none is a success.
#include "tests/solvers/iterative/support.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;
using Numbers = Array<double>;

class Failing : public MethodTest {
 protected:
  Sparse a = square(context, laplacian(4, 3, 2));
  VectorXd b = random_vector(24);
};

INSTANTIATE_TEST_SUITE_P(, Failing, ::testing::ValuesIn(krylov_methods));

TEST_P(Failing, ASmallRightHandSideIsNotSolvedByDoingNothing) {
  const IterationReport report = solve(method(), Sparse::identity(context, 2), column({1e-4, 1e-4}), none,
                                       {.tolerance = 1e-6, .max_iterations = 0});
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_EQ(report.relative_residual, 1);
}

TEST_P(Failing, RunningOutOfIterationsLeavesTheLastIterate) {
  const IterationReport report = solve(method(), a, b, none, {.max_iterations = 3});
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_EQ(report.iterations, 3);
  EXPECT_LT(report.relative_residual, 0.5);
  EXPECT_NEAR(report.relative_residual, relative_residual(a, x, b), 1e-14);
}

TEST_P(Failing, AToleranceBeyondFloatStagnatesSoon) {
  const int side = on_simulator() ? 3 : 12;
  const SparseMatrix<float> narrow = square<float>(context, laplacian(side, side, side));
  const Eigen::VectorXf right = random_vector(narrow.rows()).cast<float>();
  KrylovSolver<float> solver(context, method());
  solver.prepare(narrow);
  for (const double tolerance : {1e-9, 0.0}) {
    Eigen::VectorXf left;
    const IterationReport report = solver.solve(left, right, {.tolerance = tolerance});
    EXPECT_EQ(report.status, Status::stagnated) << report.message;
    EXPECT_LT(report.iterations, 200);
    EXPECT_LT(relative_residual(narrow, left, right), 1e-6);
  }
}

TEST_P(Failing, NanInTheInputLeavesXAloneAndDoesNotSpoilTheNextSolve) {
  KrylovSolver<double> solver(context, method());
  bool is_poisoned = false;
  solver.prepare([&](const Numbers& in, const Numbers& out) {
    out.assign(a * in);
    if (is_poisoned) out.write(5, NAN);
  });
  const VectorXd start = random_vector(24);
  const auto expect_refusal = [&](const VectorXd& right, const char* cause) {
    x = start;
    const IterationReport report = solver.solve(x, right);
    EXPECT_EQ(report.status, Status::not_finite);
    EXPECT_THAT(report.message, HasSubstr(cause));
    EXPECT_TRUE(same(x, start));
  };
  for (const double bad : {NAN, INFINITY}) expect_refusal(b + bad * VectorXd::Unit(24, 7), "right-hand side");
  is_poisoned = true;
  expect_refusal(b, "operator");
  is_poisoned = false;
  solver.set_null_space({Numbers(context, std::vector<double>(24, NAN))});
  expect_refusal(b, "null space");
  solver.set_null_space({});

  x[3] = NAN;
  EXPECT_THAT(solver.solve(x, b, {.warm_start = true}).message, HasSubstr("warm start"));
  EXPECT_TRUE(is_ok(solver.solve(x, b)));
  EXPECT_LE(relative_residual(a, x, b), 1e-8);
}

TEST_P(Failing, NanInTheMatrixIsNamed) {
  a.set_coeff(2, 3, NAN);
  const IterationReport report = solve(method(), a.with_block_size(2), b, jacobi);
  EXPECT_EQ(report.status, Status::not_finite);
  EXPECT_THAT(report.message, HasSubstr("(2, 3)"));
}

TEST_P(Failing, AnUnsymmetricMatrixIsRefusedWhereThatMatters) {
  a.set_coeff(0, 1, -1 - 1e-15);
  EXPECT_TRUE(is_ok(solve(method(), a, b, incomplete_cholesky)));
  a.set_coeff(0, 1, -1.01);
  EXPECT_EQ(solve(method(), 1e-30 * a, b).status, needs_symmetry() ? Status::not_symmetric : Status::ok);
  EXPECT_EQ(solve(method(), a, b, incomplete_cholesky).status, Status::not_symmetric);
}

TEST_P(Failing, ASolutionOutsideTheNumberTypeIsNoSuccess) {
  EXPECT_EQ(solve(method(), 1e-200 * a, 1e200 * b).status, Status::not_finite);
  for (const double unit : {1e-200, 1e-120}) {
    const IterationReport report = solve(method(), 1e200 * a, unit * b);
    EXPECT_THAT(report.message, HasSubstr("too small"));
    EXPECT_NEAR(report.relative_residual, relative_residual<double>(1e200 * a, x, unit * b), 1e-12);
  }
}

TEST_P(Failing, AnIncompatibleSystemGetsItsLeastSquaresSolution) {
  a = square(context, floating_laplacian(random, 4, 3, 2));
  b.array() -= b.mean();
  const VectorXd leaking = b.array() + 0.01;
  const IterationReport report = solve({.method = GetParam(), .constant_null_space = true}, a, leaking, jacobi);
  EXPECT_EQ(report.status, Status::incompatible);
  EXPECT_NEAR(report.residual, 0.01 * std::sqrt(24), 1e-10);
  EXPECT_LT(relative_residual(a, x, b), 2e-8);
  EXPECT_FALSE(solve(method(), a, leaking, none, {.max_iterations = 100}).ok());
}

TEST_P(Failing, AFalseNullSpaceIsNoSuccess) {
  b.array() -= b.mean();
  const IterationReport report = solve({.method = GetParam(), .constant_null_space = true}, a, b);
  EXPECT_EQ(report.status, Status::incompatible);
  EXPECT_NEAR(report.relative_residual, relative_residual(a, x, b), 1e-14);
}

TEST_P(Failing, AZeroOperatorIsNamed) {
  EXPECT_EQ(solve(method(), 0.0 * a, b, incomplete_lu).status,
            GetParam() == cg ? Status::not_positive_definite : Status::breakdown);
}

TEST_P(Failing, AnOperatorThatIsNotLinearIsJudgedByItsResidual) {
  const auto clipped = [](const Numbers& in, const Numbers& out) {
    std::vector<double> values = in.to_vector();
    for (double& value : values) value = std::min(value, 0.5);
    out.assign(values);
  };
  EXPECT_FALSE(solve(method(), clipped, VectorXd::Ones(24), none, {.max_iterations = 50}).ok());
}

using KrylovFailure = KrylovTest;

TEST_F(KrylovFailure, CgNamesAnIndefiniteOperator) {
  const Sparse a = square(context, laplacian(4, 3, 2, 2));
  for (const Preconditioner kind : {none, jacobi, incomplete_cholesky}) {
    EXPECT_EQ(solve({cg}, a, random_vector(24), kind).status, Status::not_positive_definite);
    EXPECT_EQ(solve({cg}, -a, random_vector(24), kind).status, Status::not_positive_definite);
  }
}

TEST_F(KrylovFailure, CgAndMinresNameAnIndefinitePreconditioner) {
  const Sparse a = square(context, laplacian(4, 3, 2));
  const auto negated = [&](const Numbers& in, const Numbers& out) { out.assign(-a * in); };
  for (const KrylovMethod method : {cg, minres}) {
    const IterationReport report = solve({method}, a, random_vector(24), negated);
    EXPECT_EQ(report.status, Status::not_positive_definite);
    EXPECT_THAT(report.message, HasSubstr("preconditioner"));
  }
}

TEST_F(KrylovFailure, ACyclicShiftBreaksBicgstabAndStallsAShortGmres) {
  Triplets shift;
  for (int k = 0; k < 8; ++k) shift.emplace_back((k + 1) % 8, k, 1);
  const Sparse a = square(context, shift);
  const VectorXd b = VectorXd::Unit(8, 0);
  EXPECT_EQ(solve({bicgstab}, a, b).status, Status::breakdown);
  EXPECT_EQ(solve({gmres, 7}, a, b).status, Status::stagnated);
  EXPECT_TRUE(is_ok(solve({gmres, 8}, a, b)));
  EXPECT_TRUE(same(x, VectorXd::Unit(8, 7)));
}

/// Here r . A r is zero but for rounding.
TEST_F(KrylovFailure, ASkewMatrixBreaksBicgstab) {
  const Dense half = random_vector(100).reshaped(10, 10);
  EXPECT_EQ(solve({bicgstab}, sparse(context, half - half.transpose()), random_vector(10)).status, Status::breakdown);
}

TEST_F(KrylovFailure, BadOptionsAndShapesThrow) {
  const Sparse a = Sparse::identity(context, 3);
  const VectorXd b = VectorXd::Ones(3);
  const auto refuses = [&](const IterationOptions& options, const char* phrase) {
    return throws<UsageError>([&] { (void)solve({}, a, b, none, options); }, phrase);
  };
  EXPECT_TRUE(refuses({.tolerance = -1}, "tolerance"));
  EXPECT_TRUE(refuses({.absolute_tolerance = NAN}, "absolute_tolerance"));
  EXPECT_TRUE(refuses({.max_iterations = -1}, "max_iterations"));
  EXPECT_TRUE(refuses({.warm_start = true}, "x is an array of 0 elements"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({gmres, 0}, a, b); }, "restart"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({}, a, VectorXd::Ones(4)); }, "4 numbers", "3 x 3"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({}, sparse(context, Dense::Ones(3, 2)), b); }, "not square"));
  Context other;
  EXPECT_TRUE(throws<UsageError>([&] { (void)solve({}, Sparse::identity(other, 3), b); }, "different contexts"));
}

TEST_F(KrylovFailure, AMisusedSolverThrowsAndRecovers) {
  KrylovSolver<double> solver(context);
  const VectorXd b = VectorXd::Ones(3);
  const auto fails = [&](const char* phrase) { return throws<UsageError>([&] { (void)solver.solve(x, b); }, phrase); };
  const auto copy = [](const Numbers& in, const Numbers& out) { out.assign(in); };
  EXPECT_TRUE(fails("prepare"));
  solver.prepare([](const Numbers& in, const Numbers& out) { in.assign(out); });
  EXPECT_TRUE(fails("first argument"));
  solver.prepare([&](const Numbers& in, const Numbers& out) { (void)solver.solve(out, in); });
  EXPECT_TRUE(fails("its own solve"));
  EXPECT_TRUE(throws<UsageError>([&] { solver.prepare(copy, jacobi); }, "made from a matrix"));
  EXPECT_TRUE(fails("prepare"));

  solver.prepare(copy);
  EXPECT_TRUE(is_ok(solver.solve(x, b)));
  const KrylovSolver<double> heir = std::move(solver);
  EXPECT_TRUE(fails("moved from"));
}

TEST_F(KrylovFailure, ASolverMayOutliveItsContext) {
  auto own = std::make_unique<TestContext>();
  KrylovSolver<double> solver(*own);
  solver.prepare(Sparse::identity(*own, 3), incomplete_cholesky);
  EXPECT_TRUE(is_ok(solver.solve(x, VectorXd::Ones(3))));
  own.reset();
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(x, VectorXd::Ones(3)); }, "destroyed"));
}

TEST_F(KrylovFailure, TooManyVectorsAreAMemoryError) {
  TestContext small({.memory_limit = 4 << 20});
  KrylovSolver<double> solver(small, {gmres, 1000});
  solver.prepare(Sparse::identity(small, 1000));
  EXPECT_TRUE(throws<MemoryError>([&] { (void)solver.solve(x, VectorXd::Ones(1000)); }, "KrylovSolver"));
  solver.prepare(Sparse::identity(small, 3));
  EXPECT_TRUE(is_ok(solver.solve(x, VectorXd::Ones(3))));
}

}  // namespace
}  // namespace lacuna::testing
