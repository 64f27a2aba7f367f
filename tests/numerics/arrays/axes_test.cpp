// Operations that treat an array's axes differently: reductions along one, broadcasting, and gathers.
#include <climits>

#include "tests/numerics/arrays/fixture.hpp"

namespace lacuna::testing {
namespace {

class ArrayAxes : public WholeArrays {
 protected:
  Array<int, 2> table{context, {2, 3}, std::vector{1, 2, 3, 4, 5, 6}, {.name = "table"}};
};

TEST_F(ArrayAxes, EachReductionGoesAlongAnAxis) {
  EXPECT_THAT(sum(table, Axis(0)).to_vector(), ElementsAre(5, 7, 9));
  EXPECT_THAT(product(table, Axis(1)).to_vector(), ElementsAre(6, 120));
  EXPECT_THAT(min(table, Axis(1)).to_vector(), ElementsAre(1, 4));
  EXPECT_THAT(max(table, Axis(0)).to_vector(), ElementsAre(4, 5, 6));
  EXPECT_THAT(all(table > 1, Axis(1)).to_vector(), ElementsAre(false, true));
  EXPECT_THAT(any(table > 4, Axis(0)).to_vector(), ElementsAre(false, true, true));
  EXPECT_THAT(count(table > 2, Axis(1)).to_vector(), ElementsAre(1, 3));
  EXPECT_EQ(max(max(table, Axis(0)), Axis(0)).read(), 6);
}

TEST_F(ArrayAxes, LongAxesAreReducedInParts) {
  for (const std::array<int, 3> extents : {std::array{2, 67, 3}, {530, 1, 35}, {1, 2, 17001}}) {
    std::vector<double> values(extents[0] * extents[1] * extents[2]);
    for (std::size_t position = 0; position < values.size(); ++position) values[position] = position * 7919 % 1000;
    const Array<double, 3> box(context, {extents[0], extents[1], extents[2]}, values);
    for (int axis = 2, inner = 1; axis >= 0; inner *= extents[axis--]) {
      std::vector<double> sums(values.size() / extents[axis]);
      for (int position = 0; position < std::ssize(values); ++position)
        sums[position / inner / extents[axis] * inner + position % inner] += values[position];
      EXPECT_EQ(sum(box, Axis(axis)).to_vector(), sums) << axis;
    }
  }
}

TEST_F(ArrayAxes, AnEmptyAxisGivesTheIdentityAndAMissingOneAnError) {
  EXPECT_THAT(product(table.slice(Axis(1), 1, 1), Axis(1)).to_vector(), ElementsAre(1, 1));
  EXPECT_THAT(sum(table.slice(Axis(1), 1, 1), Axis(0)).to_vector(), IsEmpty());
  EXPECT_TRUE(throws<UsageError>([&] { (void)max(table, Axis(2)); }, "'table'", "no axis 2"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)sum(table, Axis(-1)); }, "no axis -1"));
  table.fill(INT_MAX);
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { (void)sum(table, Axis(0)); }), "fits its integer type"));
}

TEST_F(ArrayAxes, OperandsAreBroadcastAsInNumPy) {
  const Array<int> row = arange(context, 3);
  const Array<int, 2> column(context, {2, 1}, std::vector{10, 20});
  EXPECT_THAT((column + row).to_vector(), ElementsAre(10, 11, 12, 20, 21, 22));
  EXPECT_THAT((table * (row + 1) - column * 2).to_vector(), ElementsAre(-19, -16, -11, -36, -30, -22));
  table += row;
  EXPECT_THAT(table.to_vector(), ElementsAre(1, 3, 5, 4, 6, 8));
  EXPECT_TRUE(throws<UsageError>([&] { (void)(table + arange(context, 2)); }, "do not match", "'table'"));
  EXPECT_TRUE(throws<UsageError>([&] { column += row; }, "cannot put"));
}

TEST_F(ArrayAxes, FunctionsOfSeveralOperandsBroadcastToo) {
  EXPECT_THAT(fmod(cast<double>(table), of<double>({0.75, -1.5, 4})).to_vector(),
              ElementsAre(0.25, 0.5, 3, 0.25, 0.5, 2));
  EXPECT_THAT(select(table > 4, bit_cast<int>(of<float>({0, 1, -2})), 7).to_vector(),
              ElementsAre(7, 7, 7, 7, 0x3f80'0000, -0x4000'0000));
}

TEST_F(ArrayAxes, GatherTakesAnIndexForEachAxis) {
  const Array<Eigen::Vector2i> places = of<Eigen::Vector2i>({{1, 2}, {0, 3}, {0, 1}});
  EXPECT_THAT(gather(table, places, of<bool>({true, false, true})).to_vector(), ElementsAre(6, 0, 2));
  const Array<int, 2> rows(context, {2, 1}, std::vector{1, 0});
  EXPECT_THAT(gather(table, rows, of<std::int64_t>({2, 0})).to_vector(), ElementsAre(6, 4, 3, 1));
  EXPECT_THAT(gather(table, of<int>({2, 2, 0}), Axis(1)).to_vector(), ElementsAre(3, 3, 1, 6, 6, 4));
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { (void)gather(table, places); }), "(0, 3)", "'table'"));
}

TEST_F(ArrayAxes, AllcloseFollowsNumPy) {
  const Array<double> x = of<double>({1, INFINITY});
  EXPECT_TRUE(allclose(x, x * (1 + 9e-6)));
  EXPECT_FALSE(allclose(x, x * (1 + 2e-5)));
  EXPECT_FALSE(allclose(of<double>({1, 1e300}), x));
  EXPECT_FALSE(allclose(x - x, x - x));
  EXPECT_TRUE(allclose(table, 3, {.absolute = 3}));
  EXPECT_FALSE(allclose(of<Eigen::Vector2f>({{1, 2}}), Eigen::Vector2f(1, 3)));
  EXPECT_TRUE(throws<UsageError>([&] { (void)allclose(x, x, {.relative = -1}); }, "negative"));
}

}  // namespace
}  // namespace lacuna::testing
