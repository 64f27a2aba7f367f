#include "tests/solvers/support.hpp"
#include "tests/support/files.hpp"
#include "tests/support/table.hpp"

namespace lacuna::testing {
namespace {

class RealMatrices : public BackendTest {
 protected:
  /// With a condition number past 1e15, rounding decides whether the answer has the two digits that a solve asks for.
  static void check_doubtful_solve(const Solver& solver, const Sparse& a, const Eigen::VectorXd& b) {
    try {
      EXPECT_LT(backward_error(a, solver.solve(b), b), 1e-12);
    } catch (const NumericalError& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr("singular to working precision"));
    }
  }

  /// `kind` is the matrix's class in the table of facts.
  void check(const Sparse& a, Factorization method, const std::string& kind) {
    Solver solver = make(method);
    const FactorReport report = solver.compute(a);
    SCOPED_TRACE(name_of(method) + ": " + report.message);
    if (method != lu && !a.is_symmetric()) {
      EXPECT_EQ(report.status, Status::not_symmetric);
    } else if (method == llt && kind != "SPD") {
      EXPECT_THAT(report.status, ::testing::AnyOf(Status::not_positive_definite, Status::singular));
    } else if (kind == "singular" || (kind.ends_with("(numerically singular)") && !report.ok())) {
      EXPECT_TRUE(report.status == Status::singular || may_decline(method, report));
      EXPECT_GE(report.column, 0);
    } else if (kind == "SPD" || !may_decline(method, report)) {
      ASSERT_TRUE(is_ok(report));
      const Eigen::VectorXd b = a * Eigen::VectorXd::Ones(a.rows());
      if (kind.ends_with("singular)")) return check_doubtful_solve(solver, a, b);
      EXPECT_LT(backward_error(a, solver.solve(b), b), 1e-12);
      const Eigen::VectorXd c = random_dense(random, a.rows(), 1);
      EXPECT_LT(backward_error(a, solver.solve(c), c), 1e-12);
      EXPECT_LT(backward_error(a.transpose(), solver.solve_transposed(c), c), 1e-12);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, RealMatrices, ::testing::ValuesIn(backends()));

TEST_P(RealMatrices, AreSolvedOrRefusedWithTheCause) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  const auto facts = read_table(*test_data() / "matrices/facts.tsv");
  ASSERT_FALSE(facts.empty());
  for (const auto& fact : facts) {
    SCOPED_TRACE(fact.at("file"));
    const auto read = [&] { return read_matrix_market(context, *test_data() / "matrices" / fact.at("file")); };
    if (fact.at("field") == "complex") {
      EXPECT_TRUE(throws<FileError>(read, "complex"));
      continue;
    }
    const Sparse a = read();
    EXPECT_EQ(a.nonzeros(), std::stoll(fact.at("nnz")));
    EXPECT_EQ(a.is_symmetric(), fact.at("symmetric") == "yes");
    EXPECT_NEAR(a.norm(), std::stod(fact.at("frobenius")), 1e-12 * a.norm());
    if (fact.at("class") == "rectangular") {
      EXPECT_TRUE(throws<UsageError>([&] { (void)make(lu).compute(a); }, "not square"));
      continue;
    }
    for (const Factorization method : methods) check(a, method, fact.at("class"));
  }
}

}  // namespace
}  // namespace lacuna::testing
