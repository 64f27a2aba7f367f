// Submatrices, diagonal matrices and packed triplets.
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector3d;

TEST(Submatrix, HasTheChosenRowsAndColumnsInTheirOrder) {
  TestContext context;
  Random random(1);
  const Sparse a = Sparse::from_triplets(context, 12, 9, random_triplets(random, 12, 9, 50));
  const Dense dense = a.to_eigen();
  for (const int count : {0, 1, 5, 20}) {
    std::vector<int> rows(count + 1);
    std::vector<int> columns(count);
    std::ranges::generate(rows, [&] { return below(random, 12); });
    std::ranges::generate(columns, [&] { return below(random, 9); });
    for (const int block : {1, 3})
      EXPECT_EQ(Dense(a.with_block_size(block).submatrix(rows, columns).to_eigen()), Dense(dense(rows, columns)));
  }
  EXPECT_EQ(Dense(a.block(2, 4, 10, 3).to_eigen()), Dense(dense.block(2, 4, 10, 3)));
  EXPECT_EQ(a.block(12, 0, 0, 9).rows(), 0);
  EXPECT_EQ((a * 0.0).block(0, 0, 12, 9).nonzeros(), a.nonzeros());
}

TEST(Submatrix, RefusesAnIndexOutsideTheMatrix) {
  TestContext context;
  const Sparse a = Sparse::identity(context, 4);
  EXPECT_TRUE(throws<UsageError>([&] { (void)a.submatrix(std::array{4}, std::array{0}); }, "row 4", "4 x 4"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)a.submatrix(std::array{0}, std::array{-1}); }, "column -1"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)a.block(1, 2, 3, 3); }, "a block of 3 x 3 at (1, 2)"));
}

TEST(DiagonalMatrix, HasAllTheNumbersThatTheArrayHad) {
  TestContext context;
  const Array<Vector3d> masses(context, std::vector<Vector3d>{{1, 2, 3}, {4, 0, 6}}, {.storage = Storage::separate});
  const Sparse a = Sparse::from_diagonal(context, masses);
  masses.fill(Vector3d::Zero());
  EXPECT_EQ(Dense(a.to_eigen()), Dense(column({1, 2, 3, 4, 0, 6}).asDiagonal()));
  EXPECT_EQ(a.nonzeros(), 6);
  EXPECT_EQ(Sparse::from_diagonal(context, Array<double>(context, 0)).norm(), 0);
}

TEST(PackedTriplets, ComeAsVectorsAsATableOrAsAList) {
  TestContext context;
  const std::vector<double> numbers{1, 2, 0.5, 0, 0, 3, 1, 2, 0.25};
  const Dense expected{{3, 0, 0}, {0, 0, 0.75}};
  const Array<double, 2> table(context, {3, 3});
  table.assign(numbers);
  EXPECT_EQ(Dense(Sparse::from_triplets(context, 2, 3, table).to_eigen()), expected);
  Sparse a = Sparse::from_triplets(context, 2, 3, Array<double>(context, numbers));
  EXPECT_EQ(Dense(a.to_eigen()), expected);
  a.refill(Array<Vector3d>(context, std::vector<Vector3d>{{1, 2, 7}}));
  EXPECT_EQ(Dense(a.to_eigen()), (Dense{{0, 0, 0}, {0, 0, 7}}));
  EXPECT_EQ(a.nonzeros(), 2);
  EXPECT_EQ(Sparse::from_triplets(context, 2, 3, Array<Vector3d>(context, 0)).nonzeros(), 0);
}

TEST(PackedTriplets, RefuseWhatIsNoIndex) {
  TestContext context;
  const auto build = [&](const std::vector<float>& numbers) {
    return
        [&, numbers] { (void)SparseMatrix<float>::from_triplets(context, 2, 1 << 25, Array<float>(context, numbers)); };
  };
  EXPECT_TRUE(throws<UsageError>(build({0, 0, 1, 0.5, 0, 1}), "the row of triplet 1 is 0.5"));
  EXPECT_TRUE(throws<UsageError>(build({0, NAN, 1}), "the column of triplet 0"));
  EXPECT_TRUE(throws<UsageError>(build({0, 1 << 24, 1}), "below 16777216"));
  EXPECT_TRUE(throws<UsageError>(build({2, 0, 1}), "triplet 0 is at (2, 0)"));
  EXPECT_TRUE(throws<UsageError>(build({0, 0, 1, 1}), "does not hold triplets"));
}

}  // namespace
}  // namespace lacuna::testing
