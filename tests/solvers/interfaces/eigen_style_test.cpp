#include <Eigen/SparseCholesky>

#include <lacuna/eigen.hpp>

#include "tests/solvers/support.hpp"

namespace lacuna::testing {
namespace {

using Eigen::VectorXd;
using Compressed = Eigen::SparseMatrix<double>;

template <class Matrix = Compressed>
Matrix eigen_matrix(int size, const Triplets& triplets) {
  Matrix matrix(size, size);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

TEST(EigenStyle, EachTriangleAndStorageGivesEigensAnswer) {
  // The two triangles differ, so reading the wrong one shows.
  const Triplets triplets = laplacian(4, 3, 2, 9, 0.5);
  const Compressed a = eigen_matrix(24, triplets);
  const VectorXd b = VectorXd::LinSpaced(24, 1, 2);
  const Eigen::SimplicialLDLT<Compressed> lower(a);
  const VectorXd upper = Eigen::SimplicialLDLT<Compressed, Eigen::Upper>(a).solve(b);
  EXPECT_TRUE(same(SparseLLT<Compressed>(a).solve(b), lower.solve(b), 1e-14));
  EXPECT_TRUE(same(SparseLDLT<Compressed, Eigen::Upper, Eigen::AMDOrdering<int>>(a).solve(b), upper, 1e-14));
  using ByRows = Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t>;
  EXPECT_TRUE(same(SparseLLT<ByRows>(eigen_matrix<ByRows>(24, triplets)).solve(b), lower.solve(b), 1e-14));
  EXPECT_NEAR(SparseLDLT<Compressed>(a).determinant() / lower.determinant(), 1, 1e-13);
  const Eigen::VectorXf single = SparseLLT<Eigen::SparseMatrix<float>>(a.cast<float>()).solve(b.cast<float>());
  EXPECT_TRUE(same(single.cast<double>(), lower.solve(b), 1e-6));
}

TEST(EigenStyle, SolvesFitIntoEigensExpressions) {
  const Compressed a = eigen_matrix(24, laplacian(4, 3, 2, 9, 0.5));
  const SparseLU<Compressed> solver(a);
  const VectorXd x = VectorXd::LinSpaced(24, 1, 2);
  VectorXd y = a * x;
  y = solver.solve(y);
  EXPECT_TRUE(same(y, x, 1e-14));
  EXPECT_TRUE(same(2 * solver.transpose().solve(a.transpose() * x) - x, x, 1e-13));
  const Compressed identity = solver.solve(a);
  EXPECT_TRUE(same(Dense(identity), Dense::Identity(24, 24), 1e-14));
  EXPECT_EQ(solver.rows(), 24);
  EXPECT_GT(condition_estimate(solver.direct_solver()), 1);
}

TEST(EigenStyle, ValuesPatternsAndShiftsMayChange) {
  TestContext context;
  SparseLDLT<Compressed> solver(context);
  Compressed a(2, 2);
  a.insert(1, 0) = 0;
  solver.analyzePattern(a);
  a.coeffRef(1, 0) = 2;
  solver.factorize(a);
  EXPECT_TRUE(same(solver.solve(column({2, 4})), column({2, 1})));
  a.insert(0, 0) = 1;
  solver.factorize(a);
  EXPECT_TRUE(same(solver.solve(column({4, 4})), column({2, 1}), 1e-15));
  solver.setShift(3, 2).factorize(a);
  EXPECT_TRUE(solver.report().reused_analysis);
  EXPECT_TRUE(same(solver.solve(column({7, 5})), column({1, 1}), 1e-15));
}

TEST(EigenStyle, AFailureShowsInInfoAndAsNaN) {
  const Compressed singular = eigen_matrix(2, {{0, 0, 1}, {1, 0, -1}, {0, 1, -1}, {1, 1, 1}});
  const SparseLU<Compressed> pivoted(singular);
  EXPECT_EQ(pivoted.info(), Eigen::NumericalIssue);
  EXPECT_TRUE(VectorXd(pivoted.solve(column({1, -1}))).hasNaN());
  EXPECT_THAT(pivoted.lastErrorMessage(), ::testing::HasSubstr("singular"));
  EXPECT_EQ(SparseLLT<Compressed>(singular).info(), Eigen::NumericalIssue);

  SparseLDLT<Compressed> solver;
  EXPECT_TRUE(throws<UsageError>([&] { VectorXd(solver.solve(VectorXd())); }, "without a factor"));
  EXPECT_EQ(solver.compute(singular).info(), Eigen::Success);
  EXPECT_EQ(solver.rank(), 1);
  EXPECT_TRUE(VectorXd(solver.solve(column({1, 1}))).hasNaN());
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
  EXPECT_TRUE(same(solver.solve(column({1, -1})), column({0.5, -0.5}), 1e-15));
  EXPECT_EQ(solver.info(), Eigen::Success);
  EXPECT_TRUE(throws<UsageError>([&] { (void)solver.solve(column({1, 2, 3})); }, "3 numbers"));
  EXPECT_TRUE(throws<UsageError>([&] { solver.compute(Compressed(2, 3)); }, "not square"));
  EXPECT_NE(solver.info(), Eigen::Success);
  EXPECT_EQ(solver.compute(Compressed(0, 0)).info(), Eigen::Success);
}

}  // namespace
}  // namespace lacuna::testing
