#include <optional>
#include <sstream>

#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace lacuna::testing {
namespace {

class Matrices : public ::testing::Test {
 protected:
  TestContext context;
};

TEST_F(Matrices, AreValues) {
  Sparse a = sparse(context, Dense{{1, 0}, {0, 2}});
  const Sparse copy = a;
  a.set_coeff(0, 0, 5);
  a.set_coeff(0, 1, 6);
  EXPECT_TRUE(same(dense(a), Dense{{5, 6}, {0, 2}}));
  EXPECT_TRUE(same(dense(copy), Dense{{1, 0}, {0, 2}}));
  for (const double corner : {3, 4}) {
    a.set_coeff(1, 1, corner);
    EXPECT_TRUE(same(a * column({1, 1}), column({11, corner})));
    EXPECT_TRUE(same(a.transpose_times(column({1, 1})), column({5, 6 + corner})));
  }
  EXPECT_EQ(a.coeff(0, 1), 6);
  EXPECT_EQ(a.coeff(1, 0), 0);
  EXPECT_TRUE(throws<UsageError>([&] { return a.coeff(2, 0); }, "(2, 0)", "2 x 2"));
  EXPECT_TRUE(throws<UsageError>([&] { a.set_coeff(0, -1, 1); }, "(0, -1)"));
}

TEST_F(Matrices, BorrowMemoryWithoutCopyingIt) {
  LACUNA_ONLY_ON(Device::cpu);
  const std::vector offsets{0, 2, 3};
  const std::vector indices{0, 1, 1};
  const std::vector values{1.0, 2.0, 3.0};
  const Sparse a = Sparse::borrow(context, 2, 2, offsets, indices, values);
  EXPECT_EQ(a.values().data(), values.data());
  EXPECT_EQ(a.column_indices().data(), indices.data());
  EXPECT_NE((2.0 * a).column_indices().data(), indices.data());
}

TEST_F(Matrices, FollowBorrowedValuesWithoutWritingThem) {
  const DeviceVector<int> offsets(context, {0, 2, 3});
  const DeviceVector<int> indices(context, {0, 1, 1});
  const DeviceVector<double> values(context, {1, 2, 3});
  Sparse a = Sparse::borrow(context, 2, 2, offsets.span(), indices.span(), values.span());
  const Sparse doubled = 2.0 * a;
  const Sparse copy = a.with_block_size(1);
  for (const double corner : {1, 10}) {
    values.write(0, corner);
    EXPECT_TRUE(same(dense(a), Dense{{corner, 2}, {0, 3}}));
    EXPECT_EQ(a.values().data(), a.values().data());
    EXPECT_EQ(a.coeff(0, 0), corner);
    EXPECT_TRUE(same(a * column({1, 1}), column({corner + 2, 3})));
    EXPECT_TRUE(same(a.transpose_times(column({1, 1})), column({corner, 5})));
  }
  EXPECT_EQ(doubled.coeff(0, 0), 2);
  EXPECT_EQ(copy.coeff(0, 0), 1);
  a.set_coeff(1, 1, 7);
  EXPECT_TRUE(same(a * column({1, 1}), column({12, 7})));
  a.refill(Triplets{{0, 1, 8}});
  EXPECT_THAT(values.to_vector(), ::testing::ElementsAre(10, 2, 3));
}

TEST_F(Matrices, BorrowBlocksAndWideOffsets) {
  const DeviceVector<std::int64_t> offsets(context, {0, 0, 1});
  const DeviceVector<int> indices(context, {1});
  const DeviceVector<float> values(context, {1, 2, 3, 4});
  const auto a = SparseMatrix<float>::borrow(context, 4, 4, offsets.span(), indices.span(), values.span(), 2);
  EXPECT_EQ(a.coeff(2, 3), 3);
  EXPECT_EQ(a.coeff(2, 1), 0);
  EXPECT_TRUE(same((a * Eigen::Vector4f(1, 1, 1, 10)).cast<double>(), column({0, 0, 31, 42})));
}

TEST_F(Matrices, RefuseToBorrowMalformedRows) {
  const auto refused = [&](const std::vector<std::int64_t>& offsets, const std::vector<int>& indices, int values,
                           const char* cause) {
    const auto borrow = [&] {
      return Sparse::borrow(context, 2, 2, DeviceVector(context, offsets).span(), DeviceVector(context, indices).span(),
                            DeviceVector(context, std::vector(values, 1.0)).span());
    };
    return throws<UsageError>(borrow, cause);
  };
  EXPECT_TRUE(refused({1, 1, 2}, {0, 1}, 2, "must rise from 0"));
  EXPECT_TRUE(refused({0, 1, (std::int64_t{1} << 32) + 2}, {0, 1}, 2, "must rise from 0"));
  EXPECT_TRUE(refused({0, 1, 2}, {-1, 5}, 2, "row 0"));
  EXPECT_TRUE(refused({0, 1}, {0}, 1, "3 offsets"));
  EXPECT_TRUE(refused({0, 3, 2}, {0, 1}, 2, "must rise from 0"));
  EXPECT_TRUE(refused({0, 1, 2}, {0, 1}, 1, "2 values"));
  EXPECT_TRUE(refused({0, 2, 2}, {1, 0}, 2, "row 0"));
  EXPECT_TRUE(refused({0, 0, 2}, {1, 1}, 2, "row 1"));
  EXPECT_TRUE(refused({0, 1, 2}, {0, 2}, 2, "row 1"));
}

TEST_F(Matrices, GiveTheirDiagonalNormsAndSymmetry) {
  const Sparse a = sparse(context, Dense{{1, -2, 0, 0}, {0, 0, 4, -2}});
  for (const Sparse& form : {a, a.with_block_size(2)}) {
    EXPECT_THAT(form.diagonal().to_vector(), ::testing::ElementsAre(1, 0));
    EXPECT_EQ(form.norm(), 5);
    EXPECT_EQ(form.norm(Norm::one), 4);
    EXPECT_EQ(form.norm(Norm::infinity), 6);
    EXPECT_FALSE(form.is_symmetric());
  }
  EXPECT_DOUBLE_EQ((1e300 * a).norm(), 5e300);
  EXPECT_DOUBLE_EQ((1e-300 * a).norm(), 5e-300);
  EXPECT_TRUE(square(context, {{0, 1, 0.0}, {1, 1, 1}}).is_symmetric());
  EXPECT_FALSE(square(context, {{0, 1, 1e-300}, {1, 1, 1}}).is_symmetric());
  const Sparse spoiled = square(context, {{0, 0, NAN}, {1, 1, 1}});
  for (const Norm kind : {Norm::frobenius, Norm::one, Norm::infinity}) EXPECT_TRUE(std::isnan(spoiled.norm(kind)));
}

TEST_F(Matrices, EliminateFixedUnknownsAndStaySymmetric) {
  const Dense full{{2, -1, 0, 0}, {-1, 2, -1, 0}, {0, -1, 2, -1}, {0, 0, -1, 0}};
  for (const int block : {1, 2}) {
    Sparse a = sparse(context, full).with_block_size(block);
    Eigen::VectorXd b = column({1, 1, 1, 1});
    a.eliminate(std::vector{3, 0, 3}, std::vector{5.0, 7.0, 5.0}, b);
    EXPECT_TRUE(same(dense(a), Dense{{1, 0, 0, 0}, {0, 2, -1, 0}, {0, -1, 2, 0}, {0, 0, 0, 1}}));
    EXPECT_TRUE(same(b, column({7, 8, 6, 5})));
  }
  Sparse a = sparse(context, full);
  const Array<Eigen::Vector2d> b(context, 2);
  EXPECT_TRUE(throws<UsageError>([&] { a.eliminate(std::vector{1, 1}, std::vector{1.0, 2.0}, b); }, "both 1 and 2"));
  EXPECT_TRUE(throws<UsageError>([&] { a.eliminate(std::vector{4}); }, "unknown 4"));
  EXPECT_TRUE(throws<UsageError>([&] { a.eliminate(std::vector{1}, {}, b); }, "0 values"));
  a.eliminate(std::vector{1}, std::vector{3.0}, b);
  EXPECT_TRUE(same(b.read(0), column({3, 3})));
  EXPECT_EQ(a.nonzeros(), 9);
}

TEST_F(Matrices, AnEliminatedUnknownCannotTakeAnotherValue) {
  const Sparse path = sparse(context, Dense{{1, -1, 0}, {-1, 2, -1}, {0, -1, 1}});
  const std::vector ends{0, 2};
  Sparse a = path;
  Eigen::VectorXd b = Eigen::VectorXd::Zero(3);
  a.eliminate(std::vector{2}, std::vector{1.0}, b);
  a.eliminate(ends, std::vector{0.0, 1.0}, b);
  EXPECT_TRUE(same(b, column({0, 1, 1})));

  const auto refuses = [&](Sparse matrix, const std::vector<double>& values) {
    const Array<double> fresh(context, 3);
    return throws<UsageError>([&] { matrix.eliminate(ends, values, fresh); }, "unknown 2", "eliminate_right_hand_side");
  };
  EXPECT_TRUE(refuses(a, {0, 4}));
  EXPECT_TRUE(refuses(a, {0, 1}));
  EXPECT_TRUE(refuses(Sparse::identity(context, 3) + 2.0 * a.with_block_size(3).transpose(), {0, 4}));

  b.setZero();
  path.eliminate_right_hand_side(ends, std::vector{1.0, 3.0}, b);
  EXPECT_TRUE(same(b, dense(a) * column({1, 2, 3})));
  EXPECT_EQ(path.coeff(0, 1), -1);

  a.refill(Triplets{{0, 0, 1}, {1, 0, -1}, {1, 1, 1}, {2, 2, 1}});
  b.setZero();
  a.eliminate(ends, std::vector{5.0, 6.0}, b);
  EXPECT_TRUE(same(b, column({5, 5, 6})));
}

TEST_F(Matrices, Print) {
  std::ostringstream text;
  text << sparse(context, Dense{{1, 0}, {-2.5, 30}});
  EXPECT_EQ(text.str(), "2 x 2, 3 stored\n     1   .\n  -2.5  30");
  text << Sparse::identity(context, 50);
  EXPECT_THAT(text.str(), ::testing::EndsWith("\n  (19, 19) 1\n  and 30 more"));
}

TEST_F(Matrices, RefuseDeadHandlesAndOtherContexts) {
  EXPECT_TRUE(throws<UsageError>([] { return Sparse().rows(); }, "empty SparseMatrix"));
  std::optional<TestContext> other(std::in_place);
  const Sparse foreign = Sparse::identity(*other, 2);
  EXPECT_TRUE(throws<UsageError>([&] { return foreign + Sparse::identity(context, 2); }, "different contexts"));
  EXPECT_TRUE(throws<UsageError>([&] { return foreign * Array<double>(context, 2); }, "different contexts"));
  other.reset();
  EXPECT_TRUE(throws<UsageError>([&] { return foreign.norm(); }, "context was destroyed"));
}

}  // namespace
}  // namespace lacuna::testing
