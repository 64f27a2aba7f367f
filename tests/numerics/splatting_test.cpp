#include <random>

#include <lacuna/numerics/sampling.hpp>
#include <lacuna/runtime/launch/profile.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2d;
using Eigen::Vector2f;
using Eigen::Vector3d;
using ::testing::ElementsAre;

constexpr Border borders[] = {Border::background, Border::clamp, Border::wrap};

/// A third of them lie exactly on cells.
template <class Position>
std::vector<Position> random_positions(int count, double low, double high) {
  std::mt19937 engine(count);
  std::vector<Position> positions(count);
  for (int n = 0; n < count; ++n) {
    positions[n] = Position::NullaryExpr([&] { return std::uniform_real_distribution(low, high)(engine); });
    if (n % 3 == 0) positions[n] = positions[n].array().round();
  }
  return positions;
}

LACUNA_FOR_EVERY_EXECUTION(Splatting);

TEST_P(Splatting, SharesAValueAmongTheCellsAndFollowsTheBorder) {
  const auto x = array_of<Vector2f>({{0.5F, 0.25F}, {1, 2.75F}, {-40, 31}});
  const auto splatted = [&](Border border) {
    const Array<float, 2> grid(context, {2, 3});
    run([&] { for_each(x, [&](Int n) { splat_linear(grid, x[n], 8, border); }); });
    return grid.to_vector();
  };
  EXPECT_THAT(splatted(Border::background), ElementsAre(3, 1, 0, 3, 1, 2));
  EXPECT_THAT(splatted(Border::clamp), ElementsAre(3, 1, 8, 3, 1, 8));
  EXPECT_THAT(splatted(Border::wrap), ElementsAre(3, 9, 0, 9, 1, 2));
}

TEST_P(Splatting, IsTheTransposeOfSamplingAnArray) {
  const auto x = array_of(random_positions<Vector3d>(300, -3, 8));
  const auto values = array_of(random_positions<Vector2d>(300, -1, 1));
  for (const Extents<3> extents : {Extents<3>{4, 5, 6}, Extents<3>{3, 1, 2}}) {
    const Array<Vector2d, 3> u(context, extents);
    u.assign(random_positions<Vector2d>(u.size(), -2, 2));
    for (const Border border : borders) {
      const Array<Vector2d, 3> sums(context, extents);
      const Scalar<double> by_sampling(context);
      const Scalar<double> by_splatting(context);
      run([&] {
        for_each(x, [&](Int n) { by_sampling += sample_linear(u, x[n], border).dot(values[n]); });
        for_each(x, [&](Int n) { splat_linear(sums, x[n], values[n], border); });
        for_each(sums, [&](Index<3> p) { by_splatting += sums[p].dot(u[p]); });
      });
      EXPECT_NEAR(by_splatting.read(), by_sampling.read(), 1e-12);
    }
  }
}

TEST_P(Splatting, IsTheTransposeOfSamplingAField) {
  Layout<2> layout({.origin = {-4, -4}});
  const auto cells = layout.root().pointer(2).bitmasked(4);
  const auto u = cells.place<double>("u");
  const auto sums = cells.place<double>("sums");
  const Tree<2> tree = layout.finalize(context);
  for (int n = 0; n < 64; n += 3) u.write({n / 8 - 4, n % 8 - 4}, std::sin(n));
  const auto x = array_of(random_positions<Vector2d>(300, -7, 7));
  const auto expect_transposes = [&](const auto&... border) {
    const Scalar<double> by_sampling(context);
    const Scalar<double> by_splatting(context);
    sums.fill(0);
    run([&] {
      for_each(x, [&](Int n) { by_sampling += sample_linear(u, x[n], border...) * n; });
      for_each(x, [&](Int n) { splat_linear(sums, x[n], n, border...); });
      for_each(sums, [&](Index<2> p) { by_splatting += sums[p] * u[p]; });
    });
    EXPECT_NEAR(by_splatting.read(), by_sampling.read(), 1e-9);
  };
  expect_transposes();
  expect_transposes(Border::clamp, Box<2>{{-3, -1}, {2, 4}});
  expect_transposes(Border::wrap, Box<2>{{-3, -1}, {2, 6}});
}

TEST_P(Splatting, ActivatesTheCellsAroundThePositionAndGivesNoneOfAnInfinityToOneWithNoWeight) {
  Layout<2> layout;
  const auto cells = layout.root().hash().bitmasked(4);
  const auto field = cells.place<float>("field");
  const Tree<2> tree = layout.finalize(context);
  run([&] { splat_linear(field, Vector2d(-1000.5, 7), INFINITY); });
  EXPECT_EQ(tree.active_count(cells), 4);
  EXPECT_EQ(field.read({-1001, 7}), INFINITY);
  EXPECT_EQ(field.read({-1000, 8}), 0);
}

TEST_P(Splatting, RefusesWhatSamplingRefuses) {
  const Array<float, 2> grid(context, 3);
  const Array<float, 2> empty(context, {0, 3});
  const auto splat = [&](const Array<float, 2>& array, float y, Border border) {
    return [=, this] { run([&] { splat_linear(array, Vector2f(0, y), 1, border); }); };
  };
  for (const Border border : borders) EXPECT_TRUE(throws<KernelError>(splat(grid, NAN, border), "NaN"));
  EXPECT_NO_THROW(splat(empty, 0, Border::background)());
  EXPECT_TRUE(throws<KernelError>(splat(empty, 0, Border::wrap), "0 x 3 elements"));
}

TEST(SplattingAField, TakesThePathOfScatters) {
  TestContext context;
  Layout<3> layout;
  const auto field = layout.root().pointer(4).dense(4).place<float>("grid");
  const Tree<3> tree = layout.finalize(context);
  const Array<Vector3d> x(context, 100);
  kernel(context, "splat", [&] { for_each(x, [&](Int n) { splat_linear(field, x[n], 1); }); })();
  EXPECT_THAT(profile_loops(context, "splat"), ElementsAre(::testing::ContainsRegex("(8|16) x scatter")));
}

using SplatGradients = Gradients;

TEST_F(SplatGradients, ReachTheValueAndThePosition) {
  set_input({0.3, 1.6, 2, -0.4, 2.7, -3, 1.2, 0.9, 0.5});
  for (const Border border : borders) {
    expect_right_twice([&] {
      const Array<double, 2> grid(context, 3, {.differentiable = true});
      run([&] {
        parallel_for(
            3, [&](Int n) { splat_linear(grid, Vector<double, 2>(x[3 * n], x[3 * n + 1]), x[3 * n + 2], border); });
      });
      run([&] { for_each(grid, [&](Int i, Int j) { loss += sin(grid(i, j) + i + 3 * j); }); });
    });
  }
}

TEST_F(SplatGradients, PassThroughAField) {
  set_input({0.3, 1.6, 2, -0.4, 2.7, -3});
  Layout<2> layout;
  const auto field = layout.root().bitmasked(4).place<double>("field", {.differentiable = true});
  const Tree<2> tree = layout.finalize(context);
  expect_right([&] {
    field.fill(0);
    run([&] {
      parallel_for(2, [&](Int n) { splat_linear(field, Vector<double, 2>(x[3 * n], x[3 * n + 1]), x[3 * n + 2]); });
    });
    weigh(field);
  });
}

}  // namespace
}  // namespace lacuna::testing
