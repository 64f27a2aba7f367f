// Derivatives through multigrid, and through what is built on a factorization.
#include "tests/support/gradients.hpp"

namespace lacuna::testing {
namespace {

using Sparse = SparseMatrix<double>;

class FactoredGradients : public GradientTest {
 protected:
  Sparse from_entries(int rows, int columns, const std::vector<int>& is, const std::vector<int>& js) {
    return Sparse::from_triplets(context, rows, columns, Array<int>(context, is), Array<int>(context, js), p);
  }

  /// Five springs in a row, which nothing holds.
  Sparse differences() {
    std::vector<Eigen::Triplet<double>> entries;
    for (int k = 0; k < 5; ++k) entries.insert(entries.end(), {{k, k, -1}, {k, k + 1, 1}});
    return Sparse::from_triplets(context, 6, 6, entries);
  }

  Sparse weights() { return from_entries(6, 6, {0, 1, 2, 3, 4, 5}, {0, 1, 2, 3, 4, 5}); }
  Sparse floating() { return differences().transpose() * differences(); }
};

TEST_F(FactoredGradients, LeastSquaresLeadsBackToTheMatrixAndTheRightHandSide) {
  const auto tall = [&] { return from_entries(6, 2, {0, 1, 1, 2, 4, 5}, {0, 0, 1, 1, 0, 1}); };
  expect_right_derivatives([&] { weigh(least_squares(tall(), Array<double>(sin(p)))); });
  expect_right_derivatives(
      [&] { weigh(least_squares(tall().transpose(), tall().transpose_times(Array<double>(cos(p))))); });
}

TEST_F(FactoredGradients, ASingularSolveLeadsBackToItsRightHandSideAlone) {
  DirectSolver<double> solver(context, {.allow_singular = true});
  for (const Sparse& a : {floating(), differences()}) {
    ASSERT_EQ(solver.compute(a).nullity, 1);
    expect_right_derivatives([&] { weigh(solver.solve(a * Array<double>(sin(p)))); });
  }
  expect_refused<UsageError>(
      [&] {
        EXPECT_TRUE(solver.compute(differences().transpose() * weights() * differences()).ok());
        weigh(solver.solve(floating() * p));
      },
      "a singular solve has no derivative by its matrix");
}

TEST_F(FactoredGradients, MultigridServesTheSolveOfTheDerivativeToo) {
  const Array<double> x(context, 6, {.differentiable = true});
  for (const KrylovMethod method : {KrylovMethod::cg, KrylovMethod::gmres}) {
    expect_right_derivatives([&] {
      KrylovSolver<double> solver(context, {method});
      solver.prepare(floating() + weights(), AlgebraicMultigrid{.coarsest_size = 2});
      EXPECT_TRUE(solver.solve(x, Array<double>(sin(p)), {.tolerance = 1e-13}).ok());
      weigh(x);
    });
  }
  const PreparedPreconditioner prepared(Sparse::identity(context, 6), Preconditioner::multigrid);
  expect_refused<UsageError>([&] { weigh(prepared.apply(p)); }, "PreparedPreconditioner::apply has no derivative");
}

TEST_F(FactoredGradients, NumbersThatGoToTheHostAreRefused) {
  DirectSolver<double> solver(context);
  const auto factorized = [&]() -> const DirectSolver<double>& {
    EXPECT_TRUE(solver.compute(weights()).ok());
    return solver;
  };
  const std::vector<std::function<double()>> queries{[&] { return eigenpairs(weights()).values[0]; },
                                                     [&] { return schur_complement(weights(), std::vector{0})(0, 0); },
                                                     [&] { return condition_estimate(factorized()); }};
  for (const auto& query : queries) {
    const auto program = [&] { kernel(context, "scale", [&](Double factor) { loss += factor * p[0]; })(query()); };
    EXPECT_TRUE(throws<UsageError>([&] { gradient_of(program); }, "host"));
  }
  expect_refused<UsageError>([&] { weigh(factorized().selected_inverse() * p); }, "selected_inverse has no derivative");
}

}  // namespace
}  // namespace lacuna::testing
