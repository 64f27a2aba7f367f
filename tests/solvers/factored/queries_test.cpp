#include "tests/solvers/factored/support.hpp"

namespace lacuna::testing {
namespace {

class FactorQueries : public FactoredTest {
 protected:
  /// A matrix for each method, and one that needs 2 x 2 pivots.
  std::vector<std::pair<Factorization, Sparse>> cases() {
    return {{llt, square(context, laplacian(4, 4, 3))},
            {ldlt, square(context, saddle_point(4, 3, 3))},
            {ldlt, square(context, hollow_grid(random, 4, true))},
            {lu, square(context, hollow_grid(random, 4, false))}};
  }
};

TEST_F(FactorQueries, TheConditionEstimateIsALowerBoundNearTheTruth) {
  const auto one_norm = [](const Dense& a) { return a.cwiseAbs().colwise().sum().maxCoeff(); };
  for (const auto& [method, a] : cases()) {
    Solver solver(context, {.method = method});
    EXPECT_TRUE(throws<UsageError>([&] { (void)condition_estimate(solver); }, "without a factor"));
    ASSERT_TRUE(is_ok(solver.compute(a)));
    const double truth = one_norm(dense(a)) * one_norm(dense(a).inverse());
    EXPECT_LE(condition_estimate(solver), truth * (1 + 1e-9));
    EXPECT_GE(condition_estimate(solver), truth / 3);
  }
}

TEST_F(FactorQueries, TheSelectedInverseHasTheEntriesOfTheDenseOne) {
  for (const auto& [method, a] : cases()) {
    const Dense inverse = dense(a).inverse();
    for (const bool mixed_precision : {false, true}) {
      Solver solver(context, {.method = method, .mixed_precision = mixed_precision});
      ASSERT_TRUE(is_ok(solver.compute(a)));
      const Sparse selected = solver.selected_inverse();
      EXPECT_EQ(selected.nonzeros(), a.nonzeros());
      for_each_stored(selected, [&](int row, int column, double value) {
        EXPECT_NEAR(value, inverse(row, column), 1e-11 * inverse.norm());
      });
    }
  }
}

TEST_F(FactorQueries, TheSelectedInverseOfALongChainNeedsNoSolveForEachRow) {
  constexpr int size = 200'000;
  Solver solver(context, {.method = llt});
  ASSERT_TRUE(is_ok(solver.compute(square(context, laplacian(size, 1, 1, 2.5)))));
  // Far from the ends, the entries are 2^-|i - j| / 1.5.
  const Sparse selected = solver.selected_inverse();
  EXPECT_NEAR(selected.coeff(size / 2, size / 2), 1 / 1.5, 1e-14);
  EXPECT_NEAR(selected.coeff(size / 2, size / 2 + 1), 1 / 3.0, 1e-14);
}

TEST_F(FactorQueries, ASchurComplementIsTheInverseOfABlockOfTheInverse) {
  std::vector<int> kept(40);
  std::iota(kept.rbegin(), kept.rend(), 3);
  for (const double wind : {0.0, 0.5}) {
    const Sparse a = square(context, laplacian(4, 4, 4, 6, wind));
    const Dense block = Dense(dense(a).inverse())(kept, kept);
    EXPECT_TRUE(same(schur_complement(a, kept), block.inverse(), 1e-12));
  }
}

TEST_F(FactorQueries, ASchurComplementMayKeepAllOrNothingOfASingularMatrix) {
  const Sparse a = square(context, free_path(5));
  EXPECT_TRUE(same(schur_complement(a, std::vector{0, 4}), Dense{{0.25, -0.25}, {-0.25, 0.25}}, 1e-15));
  EXPECT_TRUE(same(schur_complement(a, std::vector{0, 1, 2, 3, 4}), dense(a)));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)schur_complement(a, {}); }, "singular"));
  EXPECT_TRUE(throws<NumericalError>([&] { (void)schur_complement(a * NAN, std::vector{0}); }, "nan"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)schur_complement(a, std::vector{1, 1}); }, "twice"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)schur_complement(a, std::vector{5}); }, "unknown 5"));
}

}  // namespace
}  // namespace lacuna::testing
