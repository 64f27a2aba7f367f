#include <Eigen/LU>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector3d;

class FixedUnknowns : public ::testing::Test {
 protected:
  static constexpr int size = 24;

  /// The solution by a dense solve in which each fixed equation is replaced.
  [[nodiscard]] Dense expected(const Triplets& triplets, Dense load, const Dense& values) const {
    Dense a = Dense::Zero(size, size);
    for (const auto& entry : triplets) a(entry.row(), entry.col()) += entry.value();
    for (int k = 0; k < std::ssize(fixed); ++k) {
      a.row(fixed[k]) = Eigen::RowVectorXd::Unit(size, fixed[k]);
      load.row(fixed[k]) = values.row(k);
    }
    return a.fullPivLu().solve(load);
  }

  Array<Vector3d> vectors(const Dense& rows) {
    std::vector<Vector3d> elements;
    for (const auto& row : rows.rowwise()) elements.emplace_back(row.transpose());
    return {context, elements};
  }

  static Dense rows_of(const Array<Vector3d>& array) {
    Dense rows(array.size(), 3);
    for (int i = 0; i < rows.rows(); ++i) rows.row(i) = array.read(i);
    return rows;
  }

  Sparse matrix(const Triplets& triplets) { return Sparse::from_triplets(context, size, size, triplets); }

  TestContext context;
  Random random{5};
  std::vector<int> fixed{17, 0, 23, 4, 5, 11};
};

TEST_F(FixedUnknowns, OneFactorServesAnyValues) {
  for (const Factorization method : {Factorization::llt, Factorization::ldlt, Factorization::lu}) {
    const Triplets triplets = laplacian(2, 3, 4, 6, method == Factorization::lu ? 0.7 : 0);
    DirectSolver<double> solver(context, {.method = method, .fixed = fixed});
    ASSERT_TRUE(solver.compute(matrix(triplets)).ok());
    for (int round = 0; round < 2; ++round) {
      const Dense load = random_dense(random, size, 3);
      const Dense values = random_dense(random, 6, 3) / 7;
      const Dense x = rows_of(solver.solve(vectors(load), vectors(values)));
      EXPECT_TRUE(x.isApprox(expected(triplets, load, values), 1e-13));
      EXPECT_EQ(Dense(x(fixed, Eigen::indexing::all)), values);
      EXPECT_TRUE(solver.solve(load, values).isApprox(x, 1e-13));
    }
  }
}

TEST_F(FixedUnknowns, AreZeroWithoutValuesWhateverTheLoadHasThere) {
  const Triplets triplets = laplacian(2, 3, 4, 6, 0.7);
  DirectSolver<double> solver(context, {.fixed = fixed});
  ASSERT_TRUE(solver.compute(matrix(triplets)).ok());
  Dense load = random_dense(random, size, 3);
  load(17, 1) = NAN;
  EXPECT_TRUE(rows_of(solver.solve(vectors(load))).isApprox(expected(triplets, load, Dense::Zero(6, 3)), 1e-13));
  Triplets mirrored;
  for (const auto& entry : triplets) mirrored.emplace_back(entry.col(), entry.row(), entry.value());
  EXPECT_TRUE(solver.solve_transposed(load).isApprox(expected(mirrored, load, Dense::Zero(6, 3)), 1e-13));
}

TEST_F(FixedUnknowns, CountNumbersInAMatrixOfBlocksAndFollowARefactorization) {
  DirectSolver<double> solver(context, {.method = Factorization::llt, .fixed = fixed});
  const Eigen::VectorXd load = random_dense(random, size, 1);
  const Eigen::VectorXd values = random_dense(random, 6, 1);
  const Array<Vector3d> nodes = vectors(load.reshaped(3, size / 3).transpose());
  for (const double diagonal : {6.0, 9.0}) {
    const Triplets triplets = laplacian(2, 3, 4, diagonal);
    const FactorReport report = solver.factorize(matrix(triplets).with_block_size(3));
    ASSERT_TRUE(report.ok());
    EXPECT_EQ(report.reused_analysis, diagonal == 9);
    const Dense x = rows_of(solver.solve(nodes, Array<double>(context, std::span(values.data(), 6)))).transpose();
    EXPECT_TRUE(x.reshaped().isApprox(expected(triplets, load, values), 1e-13));
  }
}

TEST_F(FixedUnknowns, LeaveAFloatingPartToAllowSingular) {
  const std::vector<Eigen::Triplet<float>> two_springs{{0, 0, 1}, {0, 1, -1}, {1, 0, -1}, {1, 1, 1},
                                                       {2, 2, 1}, {2, 3, -1}, {3, 2, -1}, {3, 3, 1}};
  DirectSolver<float> solver(context, {.method = Factorization::llt, .allow_singular = true, .fixed = {0}});
  EXPECT_EQ(solver.compute(SparseMatrix<float>::from_triplets(context, 4, 4, two_springs)).nullity, 1);
  const Array<float> x = solver.solve(Array<float>(context, std::vector<float>{0, 1, -2, 2}),
                                      Array<float>(context, std::vector<float>{5}));
  EXPECT_TRUE(Eigen::Vector4f(x.to_vector().data()).isApprox(Eigen::Vector4f(5, 6, -1, 1), 1e-5f));
}

TEST_F(FixedUnknowns, MistakesAreRefusedByName) {
  Sparse a = matrix(laplacian(2, 3, 4));
  const Array<Vector3d> load(context, size);
  const auto solve = [&](const std::vector<int>& unknowns, const auto& values) {
    return [&, unknowns, values] {
      DirectSolver<double> solver(context, {.fixed = unknowns});
      ASSERT_TRUE(solver.compute(a).ok());
      (void)solver.solve(load, values);
    };
  };
  const Array<Vector3d> two(context, 2);
  EXPECT_TRUE(throws<UsageError>(solve({3, 3}, two), "unknown 3 is listed twice"));
  EXPECT_TRUE(throws<UsageError>(solve({3, 24}, two), "unknown 24 is outside"));
  EXPECT_TRUE(throws<UsageError>(solve({1, 2, 3}, two), "3 fixed unknowns have 6 values"));
  EXPECT_TRUE(throws<UsageError>(solve({1, 2}, Array<double>(context, 2)), "each of 3 right-hand sides"));
  EXPECT_TRUE(throws<UsageError>(solve({}, two), "lists no unknown"));
  a.eliminate(std::vector{2});
  EXPECT_TRUE(throws<UsageError>(solve({1, 2}, two), "eliminate has removed the columns"));
}

}  // namespace
}  // namespace lacuna::testing
