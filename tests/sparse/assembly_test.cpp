#include <map>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

class Assembly : public ::testing::Test {
 protected:
  TestContext context;
  Random random{1};
};

TEST_F(Assembly, SumsDuplicatesInAnyShape) {
  for (const auto& [rows, columns, count] :
       {std::array{1, 1, 5}, {7, 3, 0}, {3, 90, 40}, {60, 50, 900}, {5, 4, 70000}}) {
    const Triplets triplets = random_triplets(random, rows, columns, count);
    EXPECT_TRUE(same(dense(Sparse::from_triplets(context, rows, columns, triplets)), dense(rows, columns, triplets)));
  }
  EXPECT_EQ(Sparse::from_triplets(context, 0, 0, {}).nonzeros(), 0);
  EXPECT_EQ(Sparse::from_triplets(context, 0, 5, {}).columns(), 5);
}

TEST_F(Assembly, HoldsNoMemoryForDuplicates) {
  Triplets triplets(300000);
  for (int k = 0; k < 600000; ++k) triplets.emplace_back(k % 600, k % 300000 / 600, 1);
  const Sparse a = Sparse::from_triplets(context, 600, 10000, triplets);
  EXPECT_EQ(context.statistics().bytes_held, 300000 * 12 + 601 * 8);
  EXPECT_EQ(std::ranges::count(a.values(), 2), 300000);
}

TEST_F(Assembly, KeepsZeros) {
  EXPECT_EQ(Sparse::from_triplets(context, 2, 2, Triplets{{0, 1, 0.0}, {1, 0, 0.0}}).nonzeros(), 2);
  EXPECT_EQ(Sparse::from_triplets(context, 2, 2, Triplets{{0, 1, 1.0}, {0, 1, -1.0}}).nonzeros(), 1);
}

TEST_F(Assembly, DoesNotConfusePositionsThatAgreeIn32Bits) {
  const Sparse a = Sparse::from_triplets(context, 131072, 131072, Triplets{{0, 5, 1}, {32768, 5, 2}});
  EXPECT_EQ(a.nonzeros(), 2);
  EXPECT_EQ(a.coeff(32768, 5), 2);
  const Sparse wide = Sparse::from_triplets(context, 2, INT_MAX, Triplets{{1, INT_MAX - 1, 3}, {1, 0, 4}});
  EXPECT_THAT(std::vector(wide.values().begin(), wide.values().end()), ::testing::ElementsAre(4, 3));
}

TEST_F(Assembly, SumsInTheOrderGivenWithAnyNumberOfThreads) {
  const ManyThreads many;
  for (const auto& [rows, columns, count] : {std::array{3000, 12, 70000},
                                             {150, 700, 60000},
                                             {40000, 40000, 40000},
                                             {1, 300000, 80000},
                                             {1 << 22, INT_MAX, 3000}}) {
    Triplets triplets;
    std::map<std::pair<int, int>, double> sums;
    for (const auto& entry : random_triplets(random, rows, columns, count)) {
      triplets.emplace_back(entry.row(), entry.col(), uniform(random));
      sums[{entry.row(), entry.col()}] += triplets.back().value();
    }
    for (const int threads : {1, 2, 5}) {
      TestContext own({.threads = threads});
      Sparse a = Sparse::from_triplets(own, rows, columns, triplets);
      const Sparse built = a;
      ASSERT_EQ(a.nonzeros(), std::ssize(sums));
      auto next = sums.begin();
      int wrong = 0;
      for_each_stored(a, [&](int row, int column, double value) {
        wrong += static_cast<int>(next->first != std::pair(row, column) || next->second != value);
        ++next;
      });
      EXPECT_EQ(wrong, 0);
      for (int time = 0; time < 2; ++time) {
        a.refill(triplets);
        EXPECT_TRUE(same_bits(a, built));
      }
    }
  }
}

TEST_F(Assembly, SumsAMeshInWhichSomeRowsReachEverywhere) {
  constexpr int size = 50'000;
  constexpr int sweeps = 3;
  Triplets triplets;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int row = 0; row < size; ++row) {
      const int step = row / 1000 % 3 == 1 ? 4999 * row % size : 7;
      for (int k = 0; k < 8; ++k) triplets.emplace_back(row, (row + k * step) % size, uniform(random));
    }
  }
  Eigen::SparseMatrix<double> expected(size, size);
  expected.setFromTriplets(triplets.begin(), triplets.end());
  Sparse a = Sparse::from_triplets(context, size, size, triplets);
  for (int refills = 0; refills < 3; ++refills, a.refill(triplets)) {
    EXPECT_EQ(a.nonzeros(), expected.nonZeros());
    EXPECT_EQ((a.to_eigen() - expected).norm(), 0);
  }
}

TEST_F(Assembly, TakesArraysAndEigenMatrices) {
  const Array<int> rows(context, std::vector{1, 0, 1});
  const Array<int> columns(context, std::vector{2, 0, 2});
  const Array<float> values(context, std::vector{1.F, 2.F, 3.F});
  auto a = SparseMatrix<float>::from_triplets(context, 2, 3, rows, columns, values);
  EXPECT_TRUE(same(dense(a), Dense{{2, 0, 0}, {0, 0, 4}}));
  values.fill(1);
  a.refill(rows, columns, values);
  EXPECT_TRUE(same(dense(a), Dense{{1, 0, 0}, {0, 0, 2}}));

  Eigen::SparseMatrix<double> uncompressed(2, 3);
  uncompressed.insert(1, 0) = 5;
  uncompressed.insert(0, 2) = 6;
  const Sparse b = Sparse::from_eigen(context, uncompressed);
  EXPECT_TRUE(same(dense(b), Dense{{0, 0, 6}, {5, 0, 0}}));
  EXPECT_TRUE(same_bits(Sparse::from_eigen(context, b.to_eigen<Eigen::RowMajor>()), b));
  EXPECT_TRUE(same_bits(Sparse::from_eigen(context, b.to_eigen().transpose()), b.transpose()));
}

TEST_F(Assembly, RefillKeepsThePatternIfItCan) {
  Sparse a = square(context, {{0, 0, 1}, {0, 1, 2}, {1, 1, 3}});
  const Sparse copy = a;
  a.refill(Triplets{{1, 1, 4}, {0, 0, 5}, {1, 1, 1}});
  EXPECT_TRUE(same(dense(a), Dense{{5, 0}, {0, 5}}));
  EXPECT_EQ(a.column_indices().data(), copy.column_indices().data());
  EXPECT_TRUE(same(dense(copy), Dense{{1, 2}, {0, 3}}));
  a.refill(Triplets{{1, 0, 7}});
  EXPECT_TRUE(same(dense(a), Dense{{0, 0}, {7, 0}}));
}

TEST_F(Assembly, RefillIsRightWhateverCameBefore) {
  Triplets triplets = random_triplets(random, 200, 200, 90000);
  Sparse a = Sparse::from_triplets(context, 200, 200, triplets);
  const auto expect_refill = [&] {
    a.refill(triplets);
    EXPECT_TRUE(same(dense(a), dense(200, 200, triplets)));
  };
  expect_refill();
  expect_refill();
  std::swap(triplets[70000], triplets[3]);
  expect_refill();
  triplets[5] = {triplets[5].row(), (triplets[5].col() + 1) % 200, 9};
  expect_refill();
  const auto last = std::exchange(triplets.back(), {0, 200, 1});
  EXPECT_TRUE(throws<UsageError>([&] { a.refill(triplets); }, "triplet 89999"));
  triplets.back() = last;
  triplets.resize(50000);
  expect_refill();
  triplets = random_triplets(random, 200, 200, 50000);
  expect_refill();
  expect_refill();
}

TEST_F(Assembly, RefusesBadTripletsAndChangesNothing) {
  Sparse a = Sparse::identity(context, 2);
  EXPECT_TRUE(throws<UsageError>([&] { a.refill(Triplets{{0, 0, 5}, {2, 1, 1}}); }, "triplet 1", "(2, 1)", "2 x 2"));
  EXPECT_TRUE(throws<UsageError>([&] { a.refill(Triplets{{0, 0, 5}, {1, -1, 1}}); }, "(1, -1)"));
  EXPECT_TRUE(same(dense(a), Dense::Identity(2, 2)));
  EXPECT_TRUE(throws<UsageError>([&] { return Sparse::from_triplets(context, 0, 0, Triplets{{0, 0, 1}}); }, "0 x 0"));
  EXPECT_TRUE(throws<UsageError>([&] { return Sparse::from_triplets(context, -1, 2, {}); }, "negative"));
  const Array<int> two(context, 2);
  EXPECT_TRUE(throws<UsageError>([&] { a.refill(two, two, Array<double>(context, 3)); }, "3 values"));
}

TEST_F(Assembly, ABuilderGrowsAndIsEmptiedByBuilding) {
  const MatrixBuilder<double> builder(context, 5, 5);
  builder.reserve(4);
  for (int i = 0; i < 5; ++i) builder.add(i, i, 1);
  EXPECT_EQ(builder.size(), 5);
  EXPECT_TRUE(same(dense(builder.build()), Dense::Identity(5, 5)));
  EXPECT_EQ(builder.build().nonzeros(), 0);

  const Triplets triplets = random_triplets(random, 5, 5, 80000);
  for (const auto& entry : triplets) builder.add(entry.row(), entry.col(), entry.value());
  EXPECT_TRUE(same(dense(builder.build()), dense(5, 5, triplets)));
  EXPECT_TRUE(throws<UsageError>([&] { builder.add(5, 0, 1); }, "(5, 0)"));
  EXPECT_TRUE(throws<UsageError>([] { MatrixBuilder<float>().add(0, 0, 1); }, "empty"));
}

TEST_F(Assembly, ABuilderOfBlocksGivesBlockRows) {
  const MatrixBuilder<Eigen::Matrix2d> builder(context, 1, 2);
  const Eigen::Matrix2d block{{1, 2}, {3, 4}};
  builder.add(0, 1, block);
  builder.add(0, 1, block);
  Sparse a = builder.build();
  EXPECT_EQ(a.block_size(), 2);
  EXPECT_TRUE(same(dense(a), Dense{{0, 0, 2, 4}, {0, 0, 6, 8}}));
  builder.add(0, 0, block);
  Sparse other = Sparse::identity(context, 2);
  EXPECT_TRUE(throws<UsageError>([&] { builder.refill(other); }, "cannot refill"));
  builder.refill(a);
  EXPECT_TRUE(same(dense(a), Dense{{1, 2, 0, 0}, {3, 4, 0, 0}}));
  a.refill(Triplets{{1, 0, 9}});
  EXPECT_EQ(a.block_size(), 2);
  EXPECT_TRUE(same(dense(a), Dense{{0, 0, 0, 0}, {9, 0, 0, 0}}));
}

TEST_F(Assembly, BlocksSumAsTheirNumbersWould) {
  for (const auto& [size, count] : {std::pair{9, 2000}, {3000, 500}}) {
    const MatrixBuilder<Eigen::Matrix3d> builder(context, size, size);
    Triplets numbers;
    for (const auto& entry : random_triplets(random, size, size, count)) {
      Eigen::Matrix3d block;
      for (int k = 0; k < 9; ++k)
        numbers.emplace_back(3 * entry.row() + k % 3, 3 * entry.col() + k / 3, block(k) = uniform(random));
      builder.add(entry.row(), entry.col(), block);
    }
    EXPECT_TRUE(
        same_bits(builder.build().with_block_size(1), Sparse::from_triplets(context, 3 * size, 3 * size, numbers)));
  }
}

TEST_F(Assembly, ABuilderKeepsItsEntriesWhenMemoryRunsOut) {
  TestContext small({.memory_limit = 1 << 20});
  const MatrixBuilder<double> builder(small, 1 << 20, 1);
  builder.add(3, 0, 1);
  EXPECT_TRUE(throws<MemoryError>([&] { return builder.build(); }, "memory_limit"));
  EXPECT_EQ(builder.size(), 1);
}

}  // namespace
}  // namespace lacuna::testing
