#include <climits>
#include <cmath>

#include <lacuna/io.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/png.hpp"

namespace lacuna::testing {
namespace {

using Rows = std::vector<std::vector<int>>;

/// A value is its own level of gray.
constexpr ColorScale levels{.map = ColorMap::gray, .lowest = 0, .highest = 255};

Rows rows_of(const Image& image) {
  Rows rows(image.height());
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) rows[y].push_back(image.at(x, y).green);
  }
  return rows;
}

class Slices : public ::testing::Test {
 protected:
  TestContext context;
  /// Each element is 100 x + 10 y + z.
  Array<int, 3> digits{context, {2, 3, 2}, std::vector{0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121}};
};

TEST_F(Slices, TheFirstAxisOfThePlaneRunsRightAndTheSecondUp) {
  EXPECT_EQ(rows_of(draw_slice(digits, {.colors = levels, .size = 3})), (Rows{{21, 121}, {11, 111}, {1, 101}}));
  EXPECT_EQ(rows_of(draw_slice(digits, {.axis = 0, .position = 0, .colors = levels, .size = 3})),
            (Rows{{1, 11, 21}, {0, 10, 20}}));
  EXPECT_EQ(rows_of(draw_slice(digits, {.axis = 1, .colors = levels, .size = 3, .downward = true})),
            (Rows{{10, 110}, {11, 111}}));
  EXPECT_EQ(rows_of(draw_slice(digits, {.region = Box<2>{{1, 1}, {2, 3}}, .colors = levels, .size = 4})),
            (Rows{{121, 121}, {121, 121}, {111, 111}, {111, 111}}));
  EXPECT_EQ(rows_of(draw_slice(digits.transpose(), {.colors = levels, .size = 3})),
            (Rows{{120, 121}, {110, 111}, {100, 101}}));
}

TEST_F(Slices, OneCallSavesTheLengthsOfVectors) {
  const ScratchFolder folder;
  const Array<Eigen::Vector2f, 2> wind(context, {2, 1}, std::vector<Eigen::Vector2f>{{3, -4}, {5, 12}});
  write_png(folder / "a.png", wind, {.colors = levels, .size = 2});
  EXPECT_EQ(rows_of(read_png(folder / "a.png")), (Rows{{5, 13}}));
  write_png(folder / "a.png", wind);
  EXPECT_EQ(read_png(folder / "a.png").width(), 1024);
}

TEST_F(Slices, APixelOfSeveralCellsShowsTheOneThatStandsOut) {
  const Array<float, 2> row(context, {5, 1}, std::vector<float>{-9, 2, NAN, 3, 9});
  EXPECT_EQ(rows_of(draw_slice(row, {.colors = levels, .size = 3})), (Rows{{2, 255, 9}}));
  const Color first = draw_slice(row, {.colors = {ColorMap::diverging}, .size = 3}).at(0, 0);
  EXPECT_GT(first.blue, first.red);
}

TEST_F(Slices, AFieldOfAnyLayoutLooksLikeTheArray) {
  using Build = std::function<Node<3>(const Node<3>&)>;
  for (const Build& build : std::vector<Build>{[](auto& root) { return root.dense({2, 3, 2}); },
                                               [](auto& root) { return root.pointer(2).pointer(2); },
                                               [](auto& root) { return root.hash().bitmasked({3, 1, 2}); },
                                               [](auto& root) { return root.dense({4, 4, 1}).dynamic(500); }}) {
    Layout<3> layout({.origin = {-2, 4, 0}});
    const auto field = build(layout.root()).place<int>("u");
    const Tree<3> tree = layout.finalize(context);
    field.write_box({{-2, 4, 0}, {0, 7, 2}}, digits.to_vector());
    for (const int axis : {0, 1, 2}) {
      EXPECT_EQ(rows_of(draw_slice(field, {.axis = axis, .colors = levels, .size = 3})),
                rows_of(draw_slice(digits, {.axis = axis, .colors = levels, .size = 3})));
    }
  }
}

TEST_F(Slices, InactiveCellsShowWhichConstantTheyHold) {
  Layout<2> layout;
  const auto cells = layout.root().bitmasked({4, 1});
  const auto field = cells.place<double>("u", {.background = 200, .interior = -200});
  Tree<2> tree = layout.finalize(context);
  field.write({0, 0}, 7);
  field.write({3, 0}, 9);
  tree.deactivate(cells, {2, 0}, Inactive::interior);
  EXPECT_EQ(rows_of(draw_slice(field, {.colors = levels, .size = 4})), (Rows{{7, 0, 64, 9}}));
  EXPECT_EQ(rows_of(draw_slice(field, {.region = Box<2>{{3, 0}, {5, 1}}, .colors = levels, .size = 2})),
            (Rows{{9, 0}}));
}

TEST_F(Slices, CellsAtTheEndsOfIntAreFound) {
  Layout<3> layout;
  const auto field = layout.root().hash().bitmasked(4).place<float>("u");
  const Tree<3> tree = layout.finalize(context);
  field.write({INT_MIN, INT_MIN, INT_MAX}, 5);
  field.write({INT_MAX, INT_MAX, INT_MAX}, 6);
  field.write({0, 0, INT_MIN}, 7);
  EXPECT_EQ(rows_of(draw_slice(field, {.colors = levels, .size = 2})), (Rows{{0, 6}, {5, 0}}));
  EXPECT_EQ(rows_of(draw_slice(field, {.position = INT_MIN, .colors = levels, .size = 2})), (Rows{{0, 7}, {0, 0}}));
}

TEST_F(Slices, BadOptionsAreRefusedByName) {
  const auto drawing = [](auto data, const SliceOptions& options) { return [=] { (void)draw_slice(data, options); }; };
  EXPECT_TRUE(throws<UsageError>(drawing(digits, {.axis = 3}), "axis", "3"));
  EXPECT_TRUE(throws<UsageError>(drawing(digits, {.position = 2}), "position 2", "2 x 3 x 2"));
  EXPECT_TRUE(throws<UsageError>(drawing(digits, {.region = Box<2>{{0, 0}, {3, 1}}}), "region", "not within"));
  EXPECT_TRUE(throws<UsageError>(drawing(digits, {.region = Box<2>{{1, 0}, {1, 1}}}), "region", "empty"));
  EXPECT_TRUE(throws<UsageError>(drawing(digits, {.size = 0}), "size"));
  EXPECT_TRUE(throws<UsageError>(drawing(Array<int, 2>(context, 2), {.position = 0}), "no position"));
  EXPECT_TRUE(throws<UsageError>(drawing(Array<int, 2>(context, {2, 0}), {}), "empty"));

  Layout<3> layout({.origin = {0, 0, 5}});
  const auto field = layout.root().dense(2).place<float>("u");
  const Tree<3> tree = layout.finalize(context);
  EXPECT_TRUE(throws<UsageError>(drawing(field, {.position = 0}), "field 'u'", "[5, 7)"));
  EXPECT_TRUE(throws<UsageError>(drawing(Field<float, 2>(), {}), "empty Field"));
}

}  // namespace
}  // namespace lacuna::testing
