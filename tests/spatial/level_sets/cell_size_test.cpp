#include "tests/spatial/level_sets/support.hpp"

namespace lacuna::testing {
namespace {

class LevelSetCellSize : public ::testing::Test {
 protected:
  void SetUp() override { sample_level_set(phi, cube<2>(16), sphere<2>(5), {.cell_size = 0.5}); }

  static void expect_disc(const Field<float, 2>& disc, double radius) {
    EXPECT_NEAR(enclosed_volume(disc), pi * radius * radius, 0.01 * pi * radius * radius);
    EXPECT_NEAR(surface_area(disc), 2 * pi * radius, 0.02 * pi * radius);
  }

  TestContext context;
  Body<float, 2> body{context, {.background = 1.5, .interior = -1.5}};
  Body<float, 2> other{context, {.background = 1.5, .interior = -1.5}};
  Field<float, 2> phi = body.phi;
};

TEST_F(LevelSetCellSize, ServesTheCallsThatGiveNone) {
  expect_disc(phi, 5);
  redistance(phi);
  advect_level_set(phi, [](const auto&) { return Vector<float, 2>(1.F, 0.F); }, 1);
  EXPECT_LT(largest_error(phi, cube<2>(20), sphere<2>(5, {1, 0}), 0.5), 0.1);
  sample_level_set(phi, cube<2>(16), sphere<2>(4));
  EXPECT_LT(largest_error(phi, cube<2>(20), sphere<2>(4), 0.5), 1e-5);
}

TEST_F(LevelSetCellSize, GoesToCopiesAndCombinations) {
  expect_disc(phi.clone(), 5);
  combine(other.phi, phi, Csg::union_);
  expect_disc(other.phi, 5);
  sample_level_set(phi, cube<2>(16), sphere<2>(3), {.cell_size = 0.25});
  other.tree.clear();
  other.phi.assign(phi);
  expect_disc(other.phi, 3);
}

TEST_F(LevelSetCellSize, GoesWithTheInteriorThroughAnExpression) {
  sample_level_set(other.phi, cube<2>(60), sphere<2>(5, {20, 0}), {.cell_size = 0.5});
  EXPECT_THROW(phi.clone().assign(min(phi, other.phi)), UsageError);
  other.tree.clear();
  other.phi.assign(phi - 0.5F);
  expect_disc(other.phi, 5.5);
  EXPECT_EQ(other.phi.read({0, 0}), -1.5);

  Body<double, 2> precise{context, {.background = 2, .interior = -2}};
  precise.phi.assign(cast<double>(phi));
  EXPECT_NEAR(enclosed_volume(precise.phi), enclosed_volume(phi), 1e-3);
  EXPECT_THROW((other.phi.assign(-phi), context.synchronize()), KernelError);
}

TEST_F(LevelSetCellSize, ComesFromTheFirstCallOnValuesThatWereWrittenByHand) {
  for (int n = 0; n < 24 * 24; ++n) {
    const Eigen::Vector2i cell(n / 24 - 12, n % 24 - 12);
    other.phi.write(cell, static_cast<float>(0.1F * cell.cast<double>().norm() - 1));
  }
  (void)to_mesh(other.phi, {.cell_size = 0.1F});
  expect_disc(other.phi, 1);
  EXPECT_NO_THROW(redistance(other.phi, {.cell_size = 0.1}));
}

}  // namespace
}  // namespace lacuna::testing
