#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

Dense times(const Dense& a, const Dense& b) { return a.lazyProduct(b); }

/// The parameter is the block size.
class Algebra : public ::testing::TestWithParam<int> {
 protected:
  Dense draw(int rows, int columns) {
    return dense(rows, columns, random_triplets(random, rows, columns, rows * columns / 8));
  }
  template <class T = double>
  SparseMatrix<T> store(const Dense& values) {
    return sparse<T>(context, values).with_block_size(GetParam());
  }

  TestContext context;
  Random random{2};
};

INSTANTIATE_TEST_SUITE_P(, Algebra, ::testing::Values(1, 2, 3, 4, 6));

TEST_P(Algebra, ElementwiseOperationsMatchDenseOnes) {
  const Dense a = draw(24, 36);
  const Dense b = draw(24, 36);
  EXPECT_TRUE(same(dense(store(a) + store(b)), a + b));
  EXPECT_TRUE(same(dense(store(a) - sparse(context, b)), a - b));
  EXPECT_TRUE(same(dense(store(a) + -store(a) * 3.0), -2 * a));
  EXPECT_TRUE(same(dense(store(a).elementwise_product(store(b))), a.cwiseProduct(b)));
  EXPECT_TRUE(same(dense(store(a).transpose()), a.transpose()));
  EXPECT_TRUE(same(dense(store(a).with_block_size(3)), a));
  EXPECT_TRUE(same(store(a).to_eigen().toDense(), a));
}

TEST_P(Algebra, ProductsMatchDenseOnes) {
  const Dense a = draw(36, 96);
  const Dense b = draw(96, 24);
  EXPECT_TRUE(same(dense(store(a) * store(b)), times(a, b)));
  EXPECT_TRUE(same(dense(store<float>(a) * sparse<float>(context, b)), times(a, b)));
  for (const int count : {0, 1, 5}) {
    const Dense x = random_dense(random, 96, count);
    EXPECT_TRUE(same(store(a) * x, times(a, x)));
    EXPECT_TRUE(same(store(b).transpose_times(x), times(b.transpose(), x)));
    EXPECT_TRUE(same((store<float>(a) * x.cast<float>()).cast<double>(), times(a, x)));
  }
}

TEST(Products, TakeArraysAndViews) {
  TestContext context;
  const Sparse a = sparse(context, Dense{{1, 2, 0, 0}, {0, 3, 0, 4}});
  const Array<double> x(context, std::vector{1.0, 2.0, 3.0, 4.0});
  EXPECT_THAT((a * x).to_vector(), ::testing::ElementsAre(5, 22));
  const Array<double, 2> many(context, {2, 3});
  many.assign(std::vector{1.0, 0.0, 1.0, 0.0, 1.0, 1.0});
  EXPECT_THAT(a.transpose_times(many).to_vector(), ::testing::ElementsAre(1, 0, 1, 2, 3, 5, 0, 0, 0, 0, 4, 4));
  const Array<Eigen::Vector2d> pairs(context, std::vector{Eigen::Vector2d(1, 2), Eigen::Vector2d(3, 4)});
  EXPECT_TRUE(same((a * pairs).read(0), column({5, 22})));
  const Dense wide{{1, 2, 3, 4}, {9, 9, 9, 9}};
  EXPECT_TRUE(same(a * wide.row(0).transpose(), column({5, 22})));
}

TEST(Products, RefuseMismatchedShapes) {
  TestContext context;
  const Sparse a = Sparse::from_triplets(context, 2, 3, {});
  EXPECT_TRUE(throws<UsageError>([&] { return a * a; }, "multiply a 2 x 3 matrix by a 2 x 3"));
  EXPECT_TRUE(throws<UsageError>([&] { return a + a.transpose(); }, "sum", "3 x 2"));
  EXPECT_TRUE(throws<UsageError>([&] { return a * column({1, 2}); }, "2 numbers"));
  EXPECT_TRUE(throws<UsageError>([&] { return a.transpose_times(Array<double>(context, 3)); }, "transpose"));
  EXPECT_TRUE(throws<UsageError>([&] { return a * Array<Eigen::Vector3d>(context, 1); }, "3-vectors"));
  EXPECT_TRUE(throws<UsageError>([&] { return a.with_block_size(2); }, "blocks of size 2"));
  EXPECT_TRUE(throws<UsageError>([&] { return a.with_block_size(5); }, "1, 2, 3, 4 or 6"));
  EXPECT_TRUE(same(Sparse::from_triplets(context, 0, 2, {}).transpose_times(Dense(0, 1)), column({0, 0})));
}

TEST(Products, HaveTheSameBitsWithAnyNumberOfThreads) {
  const ManyThreads many;
  constexpr int size = 20000;
  Random random(3);
  Triplets triplets = random_triplets(random, size, size, 6 * size);
  for (auto& entry : triplets) entry = {entry.row(), entry.col(), uniform(random)};
  const Dense x = random_dense(random, size, 1) / 3;
  TestContext one({.threads = 1});
  TestContext five({.threads = 5});
  const Sparse a = Sparse::from_triplets(one, size, size, triplets);
  const Sparse b = Sparse::from_triplets(five, size, size, triplets);
  EXPECT_TRUE(same_bits(a * a + a.transpose(), b * b + b.transpose()));
  EXPECT_TRUE(same(a * x, b * x));
  EXPECT_TRUE(same(a.transpose_times(x), b.transpose_times(x)));
  EXPECT_TRUE(same(a.transpose() * x, b.transpose_times(x), 1e-13));
  EXPECT_TRUE(same((b * b) * x, a * (a * x), 1e-12));
  for (const Norm kind : {Norm::frobenius, Norm::one, Norm::infinity}) EXPECT_EQ(a.norm(kind), b.norm(kind));
}

}  // namespace
}  // namespace lacuna::testing
