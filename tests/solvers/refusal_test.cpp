// What every back end must refuse.
#include <optional>

#include "tests/solvers/support.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;

class Refusing : public BackendTest {
 protected:
  /// Also checks that the old factor is gone, and that the solver still works.
  FactorReport fail_on(Factorization method, const Sparse& a) {
    Solver solver = make(method);
    const Sparse good = Sparse::identity(context, a.rows()) * 2.0;
    const Eigen::VectorXd b = Eigen::VectorXd::Ones(a.rows());
    EXPECT_TRUE(is_ok(solver.compute(good)));
    FactorReport report = solver.factorize(a);
    EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(b); }, "factorization failed", report.message));
    EXPECT_TRUE(is_ok(solver.factorize(good)));
    EXPECT_TRUE(same(solver.solve(b), b / 2, 1e-15));
    return report;
  }
  FactorReport fail_on(Factorization method, const Dense& a) { return fail_on(method, sparse(context, a)); }
};

INSTANTIATE_TEST_SUITE_P(, Refusing, ::testing::ValuesIn(backends()));

TEST_P(Refusing, AnUnsymmetricMatrixButNotRounding) {
  const Dense a{{4, 1}, {2, 3}};
  for (const Factorization method : {llt, ldlt}) {
    const FactorReport report = fail_on(method, a);
    EXPECT_EQ(report.status, Status::not_symmetric);
    EXPECT_THAT(report.message, HasSubstr("entry (0, 1) is 1 and entry (1, 0) is 2"));
    EXPECT_EQ(fail_on(method, Dense{{4, 0}, {1, 3}}).status, Status::not_symmetric);
    EXPECT_EQ(fail_on(method, 1e-30 * a).status, Status::not_symmetric);
    EXPECT_TRUE(is_ok(make(method).compute(sparse(context, Dense{{4, 0.1 + 0.2}, {0.3, 3}}))));
    EXPECT_TRUE(is_ok(make(method).compute(square(context, {{0, 0, 1}, {1, 1, 1}, {0, 1, 0.0}}))));
  }
  Solver solver = make(lu);
  ASSERT_TRUE(is_ok(solver.compute(sparse(context, a))));
  EXPECT_TRUE(same(solver.solve(column({6, 8})), column({1, 2}), 1e-15));
}

TEST_P(Refusing, NumbersThatAreNotFinite) {
  for (const Factorization method : methods) {
    for (const double bad : {NAN, INFINITY}) {
      const FactorReport report = fail_on(method, Dense{{1, 0, 0}, {0, 1, bad}, {0, bad, 0}});
      EXPECT_EQ(report.status, Status::not_finite);
      EXPECT_THAT(report.message, HasSubstr("(1, 2)"));
      Solver solver = make(method);
      ASSERT_TRUE(is_ok(solver.compute(Sparse::identity(context, 2) * 1e-200)));
      EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(column({1, bad})); }, "entry 1 of the right"));
      EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(column({1, 1e200})); }, "too large"));
    }
    auto solver = make<float>(method);
    ASSERT_TRUE(is_ok(solver.compute(sparse<float>(context, Dense{{1e-30}}))));
    EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(column({1e30}).cast<float>()); }, "range of float"));
  }
}

TEST_P(Refusing, AnIndefiniteMatrixForLlt) {
  const FactorReport report = fail_on(llt, Dense{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}});
  EXPECT_EQ(report.status, Status::not_positive_definite);
  EXPECT_EQ(report.column, 1);
  EXPECT_EQ(fail_on(llt, square(context, laplacian(12, 12, 12, 5.7))).status, Status::not_positive_definite);
}

TEST_P(Refusing, ASingularMatrixAndNamingItsColumn) {
  const std::vector<std::pair<Dense, std::vector<int>>> cases{
      {Dense{{0.1, -0.1, 0}, {-0.1, 0.1 + 0.2, -0.2}, {0, -0.2, 0.2}}, {0, 1, 2}},
      {Dense{{1, 0, 0}, {0, 0, 0}, {0, 0, 1}}, {1}},
      {Dense{{3, 0, 0, 0}, {0, 1, 0, 2}, {0, 0, 5, 0}, {0, 2, 0, 4}}, {1, 3}},
      {Dense{{0}}, {0}}};
  for (const Factorization method : methods) {
    for (const auto& [a, columns] : cases) {
      const FactorReport report = fail_on(method, a);
      SCOPED_TRACE(name_of(method) + ": " + report.message);
      const bool is_indefinite = method == llt && report.status == Status::not_positive_definite;
      EXPECT_TRUE(report.status == Status::singular || is_indefinite || may_decline(method, report));
      EXPECT_THAT(columns, ::testing::Contains(report.column));
      EXPECT_THAT(report.message, HasSubstr("column " + std::to_string(report.column)));
    }
  }
}

TEST_P(Refusing, ABodyThatNothingHoldsInPlace) {
  for (const auto& [nx, ny, nz] : {std::array{2, 2, 2}, {500, 1, 1}, {7, 5, 3}, {40, 40, 1}, {11, 11, 11}}) {
    const Triplets triplets = floating_laplacian(random, nx, ny, nz);
    for (const Factorization method : methods) {
      SCOPED_TRACE(name_of(method) + " " + std::to_string(nx));
      EXPECT_FALSE(make(method).compute(square(context, triplets)).ok());
      EXPECT_FALSE(make<float>(method).compute(square<float>(context, triplets)).ok());
    }
  }
}

TEST_P(Refusing, AMatrixThatIsSingularThoughNoPivotIsSmall) {
  Dense a = Dense::Identity(80, 80);
  a.triangularView<Eigen::StrictlyUpper>().setConstant(-1);
  Solver solver = make(lu, Ordering::natural);
  const auto solve = [&] {
    (void)solver.compute(sparse(context, a));
    return solver.solve(Dense::Ones(80, 1));
  };
  EXPECT_TRUE(throws<NumericalError>(solve, "singular"));
}

/// Its condition number is about 2^60, and the rounding of b alone moves the solution by more than its size.
TEST_P(Refusing, AMatrixThatIsSingularThoughTheRightHandSideDoesNotShowIt) {
  Dense a = Dense::Identity(60, 60);
  a.triangularView<Eigen::StrictlyUpper>().setConstant(-1.01);
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(60, 1, 2);
  Solver solver = make(lu, Ordering::natural);
  (void)solver.compute(sparse(context, a));
  EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(a * x); }, "singular"));
  EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve_transposed(a.transpose() * x); }, "singular"));
}

TEST_P(Refusing, AnAnswerThatRoundingDecides) {
  Solver solver = make(lu);
  ASSERT_TRUE(is_ok(solver.compute(sparse(context, Dense{{3, 1e-20}, {1, 1e-20}}))));
  EXPECT_TRUE(same(solver.solve(column({1, 1})), column({0, 1e20}), 1e6));
  EXPECT_TRUE(throws<NumericalError>([&] { return solver.solve(column({0.3, 0.1})); }, "rounding moves the solution"));
}

/// Each matrix is a singular one of integers, plus a power of two in one entry. So b = A x has no rounding.
TEST_P(Refusing, AnyAnswerThatIsOffByOnePercent) {
  const int trials = context.device() == Device::cpu ? 4000 : 20;
  const auto integers = [&](int rows, int columns) {
    return Dense((4 * random_dense(random, rows, columns)).array().round());
  };
  int answers = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const int size = 3 + below(random, 6);
    Dense a = integers(size, size - 1) * integers(size - 1, size);
    a(0, 0) += std::ldexp(1.0, -34 - below(random, 9));
    const Eigen::VectorXd x = integers(size, 1);
    Solver solver = make(lu);
    if (!solver.compute(sparse(context, a)).ok()) continue;
    try {
      const Eigen::VectorXd found = trial % 2 == 0 ? solver.solve(a * x) : solver.solve_transposed(a.transpose() * x);
      EXPECT_TRUE(same(found, x, 0.01 * x.lpNorm<Eigen::Infinity>())) << trial;
      ++answers;
    } catch (const NumericalError& error) {
      EXPECT_THAT(error.what(), HasSubstr("singular"));
    }
  }
  EXPECT_GT(answers, trials / 10);
}

TEST_P(Refusing, Misuse) {
  Solver solver = make(lu);
  EXPECT_TRUE(throws<UsageError>([&] { return solver.solve(column({1})); }, "factorize first"));
  ASSERT_TRUE(is_ok(solver.compute(Sparse::identity(context, 2))));
  EXPECT_TRUE(throws<UsageError>([&] { return solver.solve(column({1, 2, 3})); }, "3 numbers", "2 x 2"));
  EXPECT_TRUE(
      throws<UsageError>([&] { (void)solver.compute(Sparse::from_triplets(context, 2, 3, {})); }, "not square"));
  EXPECT_TRUE(throws<UsageError>([&] { return solver.solve(column({1, 2})); }, "factorize first"));

  std::optional<TestContext> other(std::in_place);
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.compute(Sparse::identity(*other, 2)); }, "different contexts"));
  solver = Solver(*other, {.backend = GetParam()});
  ASSERT_TRUE(is_ok(solver.compute(Sparse::identity(*other, 2))));
  other.reset();
  EXPECT_TRUE(throws<UsageError>([&] { return solver.solve(column({1, 2})); }, "context was destroyed"));
}

TEST_P(Refusing, AFactorOverTheMemoryLimit) {
  constexpr int size = 65536;
  Triplets arrow{{0, 0, size}};
  for (int i = 1; i < size; ++i) arrow.insert(arrow.end(), {{i, i, 2}, {0, i, 1}, {i, 0, 1}});
  TestContext small({.memory_limit = 64 << 20});
  Solver solver(small, {.method = llt, .ordering = Ordering::natural, .backend = GetParam()});
  const Sparse a = square(small, arrow);
  const AnalysisReport analysis = solver.analyze(a);
  EXPECT_EQ(analysis.factor_entries, 2'147'516'416);
  EXPECT_GT(analysis.bytes, 8 * analysis.factor_entries);
  EXPECT_TRUE(throws<MemoryError>([&] { (void)solver.factorize(a); }, "GiB", "memory_limit"));
  EXPECT_TRUE(is_ok(solver.factorize(Sparse::identity(small, 3))));
}

}  // namespace
}  // namespace lacuna::testing
