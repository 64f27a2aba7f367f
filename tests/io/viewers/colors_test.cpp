#include <cmath>

#include <lacuna/io.hpp>

#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

/// On the gray map.
std::vector<int> levels_of(const OutputValues& values, ColorScale scale = {}) {
  scale.map = ColorMap::gray;
  std::vector<int> levels;
  for (const Color& color : to_colors(values, scale)) levels.push_back(color.red);
  return levels;
}

TEST(Colors, TheEndsAreTheExtremesUnlessTheyAreGiven) {
  const std::vector values{-1, 0, 4};
  EXPECT_THAT(levels_of(values), ElementsAre(0, 51, 255));
  EXPECT_THAT(levels_of(values, {.lowest = -0.5, .highest = 2}), ElementsAre(0, 51, 255));
  EXPECT_THAT(levels_of(values, {.lowest = -11}), ElementsAre(170, 187, 255));
  EXPECT_THAT(levels_of(values, {.lowest = 4}), ElementsAre(0, 0, 0));
  EXPECT_THAT(levels_of(values, {.highest = -1}), ElementsAre(255, 255, 255));
  EXPECT_THAT(levels_of(std::vector{7, 7}), ElementsAre(128, 128));
}

TEST(Colors, TheUnitsDoNotMatter) {
  for (const double unit : {5e-324, 1e-200, 1.0, 4e307}) {
    EXPECT_THAT(levels_of(std::vector{-unit, 0.0, 4 * unit}), ElementsAre(0, 51, 255)) << unit;
  }
  for (const double unit : {1e-200, 1e200}) {
    const std::vector<Eigen::Vector2d> vectors{{0, 0}, {0, -unit}, {3 * unit, 4 * unit}};
    EXPECT_THAT(levels_of(vectors), ElementsAre(0, 51, 255)) << unit;
  }
}

TEST(Colors, ComponentsCountRowByRow) {
  const std::vector matrices{Eigen::Matrix2f{{0, 1}, {0, 0}}, Eigen::Matrix2f{{0, 0}, {1, 0}}};
  EXPECT_THAT(levels_of(matrices, {.component = 1}), ElementsAre(255, 0));
}

TEST(Colors, TheDivergingMapIsWhiteAtZero) {
  constexpr Color white{255, 255, 255};
  const std::vector<Color> colors = to_colors(std::vector{-1, 0, 5}, {ColorMap::diverging});
  EXPECT_GT(colors[0].blue, colors[0].red);
  EXPECT_EQ(colors[1], white);
  EXPECT_GT(colors[2].red, colors[2].blue);
  EXPECT_EQ(to_colors(std::vector{0, 5}, {.map = ColorMap::diverging, .highest = 2})[0], white);
  EXPECT_EQ(to_colors(std::vector{0}, {ColorMap::diverging})[0], white);
}

TEST(Colors, WhatIsNotFiniteIsGreenAndLeavesTheEndsAlone) {
  constexpr Color green{0, 255, 0};
  EXPECT_THAT(to_colors(std::vector<float>{NAN, 1, -INFINITY, 2}, {ColorMap::gray}),
              ElementsAre(green, Color{0, 0, 0}, green, Color{255, 255, 255}));
  EXPECT_THAT(to_colors(std::vector{Eigen::Vector2f(1, NAN)}), ElementsAre(green));
}

TEST(Colors, BadScalesAreRefused) {
  const auto using_scale = [](const ColorScale& scale) { return [=] { (void)to_colors(std::vector{1}, scale); }; };
  EXPECT_TRUE(throws<UsageError>(using_scale({.lowest = NAN}), "lowest", "finite"));
  EXPECT_TRUE(throws<UsageError>(using_scale({.lowest = 2, .highest = 2}), "below its highest"));
  EXPECT_TRUE(throws<UsageError>(using_scale({.map = ColorMap::diverging, .lowest = 1}), "give both"));
  EXPECT_TRUE(throws<UsageError>(using_scale({.component = 1}), "component 1"));
}

}  // namespace
}  // namespace lacuna::testing
