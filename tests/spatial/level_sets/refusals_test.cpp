#include "tests/spatial/level_sets/support.hpp"

namespace lacuna::testing {
namespace {

class LevelSetRefusals : public ::testing::Test {
 protected:
  void SetUp() override { sample_level_set(phi, cube<2>(16), sphere<2>(10)); }

  /// The body must be as it was afterwards.
  template <class E = UsageError>
  void expect_refused(const std::function<void()>& action, const auto&... phrases) {
    EXPECT_TRUE(throws<E>(action, phrases...));
    EXPECT_LT(largest_error(phi, cube<2>(16), sphere<2>(10)), 1e-5);
  }

  using Point = Vector<float, 2>;
  TestContext context{{.memory_limit = 1 << 30}};
  Body<float, 2> body{context};
  Field<float, 2> phi = body.phi;
};

TEST_F(LevelSetRefusals, FieldsThatAreNoLevelSets) {
  const Body<float, 2> plain(context, {.background = 3});
  expect_refused([&] { redistance(plain.phi); }, "redistance", "'phi'", ".interior = -3");
  expect_refused([&] { combine(phi, plain.phi, Csg::union_); }, "combine", "needs a level set");
  expect_refused([&] { redistance(Field<float, 2>()); }, "empty Field");
  expect_refused([&] { redistance(phi, {.cell_size = 10}); }, "1 to 256 cells", "cell_size");
  expect_refused([&] { (void)to_mesh(phi, {.cell_size = 1e-5}); }, "1 to 256 cells", "cell_size");
  expect_refused([&] { (void)enclosed_volume(phi, {.cell_size = NAN}); }, "positive, finite cell_size");
  expect_refused([&] { kernel(context, "inner", [&] { redistance(phi); })(); }, "redistance", "kernel");
  TestContext other_context;
  const Body<float, 2> stranger(other_context);
  expect_refused([&] { combine(phi, stranger.phi, Csg::union_); }, "context");
}

TEST_F(LevelSetRefusals, AnotherCellSizeThanTheFieldHas) {
  expect_refused([&] { redistance(phi, {.cell_size = 0.5}); }, "redistance", "cell_size 0.5", "cells of 1");
  expect_refused([&] { (void)enclosed_volume(phi, {.cell_size = 2}); }, "cell_size 2", "cells of 1");
  const Body<float, 2> finer(context);
  sample_level_set(finer.phi, cube<2>(16), sphere<2>(5), {.cell_size = 0.5});
  expect_refused([&] { combine(phi, finer.phi, Csg::union_); }, "combine", "cells of 0.5");
}

TEST_F(LevelSetRefusals, NodesThatTheBandCannotHaveToItself) {
  Layout<2> layout;
  const Node<2> shared = layout.root().hash().bitmasked(8);
  const auto first = shared.place<float>("first", {.background = 3, .interior = -3});
  (void)shared.place<float>("second", {.background = 3, .interior = -3});
  const Node<2> inner = layout.root().pointer(64);
  const auto coarse = inner.place<float>("coarse", {.background = 3, .interior = -3});
  (void)inner.dense(2).place<float>("fine");
  const Tree<2> tree = layout.finalize(context);
  expect_refused([&] { combine(first, phi, Csg::union_); }, "'first'", "'second'", "own node");
  expect_refused([&] { redistance(coarse); }, "'coarse'", "no children");
}

TEST_F(LevelSetRefusals, BadFormulasAndBoxes) {
  const auto with_hole = [](Point p) { return select(p.x() == 90 && p.y() == -7, NAN, p.norm() - 5); };
  expect_refused([&] { sample_level_set(phi, cube<2>(100), with_hole); }, "formula is NaN", "(90, -7)");
  expect_refused([&] { sample_level_set(phi, {{0, 5}, {9, 4}}, sphere<2>(1)); }, "[5, 4) on axis 1");
  expect_refused([&] { sample_level_set(phi, cube<2>(1 << 25), sphere<2>(1)); }, "within 16777216 cells");
  expect_refused([&] { sample_level_set(phi, cube<2>(1 << 23), sphere<2>(1)); }, "max_slope");
  expect_refused([&] { sample_level_set(phi, cube<2>(9), sphere<2>(1), {.max_slope = 0}); }, "max_slope");
  const auto steep = [](Point p) { return 3 * (p.norm() - 10); };
  expect_refused([&] { sample_level_set(phi, cube<2>(12), steep, {.max_slope = 1}); }, "has a slope of", "max_slope");
  // No tile's middle is near this circle, so the search would find nothing.
  const auto bowl = [](Point p) { return p.squaredNorm() - 30; };
  for (const int half : {12, 16, 50})
    expect_refused([&] { sample_level_set(phi, cube<2>(half), bowl, {.max_slope = 1}); }, "has a slope of");
  const Array<float> table(context, 3);
  const auto out_of_range = [&](Point p) { return table[floor_to_int(p.x())] - p.y(); };
  expect_refused<KernelError>([&] { sample_level_set(phi, cube<2>(9), out_of_range); });
}

TEST_F(LevelSetRefusals, BadVelocities) {
  const auto singular = [](Point p) { return Point(1 / (p - Eigen::Vector2f(0, 16)).norm() * 0, 1); };
  expect_refused([&] { advect_level_set(phi, singular, 5); }, "velocity is not finite", "(0, 16)");
  expect_refused([&] { advect_level_set(phi, [](Point p) { return 1e20F * p; }, 1); }, "steps", "duration");
  expect_refused([&] { advect_level_set(phi, [](Point p) { return p; }, NAN); }, "finite duration");
}

TEST_F(LevelSetRefusals, BadParticles) {
  const Array<Eigen::Vector2f> centers(context, std::vector<Eigen::Vector2f>{{0, 0}, {1, 2}, {3, 4}});
  expect_refused([&] { level_set_from_particles(phi, centers, 0); }, "positive, finite radius");
  expect_refused([&] { level_set_from_particles(phi, centers, Array<float>(context, 2)); }, "2 radii for 3");
  const Array<float> radii(context, std::vector<float>{1, -1, NAN});
  expect_refused([&] { level_set_from_particles(phi, centers, radii); }, "particle 1", "radius -1");
  centers.write(2, {NAN, 0});
  expect_refused([&] { level_set_from_particles(phi, centers, 1); }, "particle 2", "nan");
  const Body ball(context);
  const Array<Eigen::Vector3f> origin(context, 1);
  expect_refused<MemoryError>([&] { level_set_from_particles(ball.phi, origin, 1e6); }, "particles");
}

TEST_F(LevelSetRefusals, NanValues) {
  const Field<float, 2> broken = phi.clone();
  broken.write({9, 0}, NAN);
  expect_refused([&] { combine(phi, broken, Csg::union_); }, "combine", "'phi' is NaN", "(9, 0)");
  expect_refused([&] { (void)to_mesh(broken); }, "to_mesh", "NaN");
  expect_refused([&] { extend_along_normals(broken, phi); }, "not finite", "(9, 0)");
  expect_refused([&] { extend_along_normals(phi, phi); }, "both");
}

}  // namespace
}  // namespace lacuna::testing
