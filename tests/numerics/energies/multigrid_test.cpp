#include "tests/numerics/energies/fixture.hpp"

namespace lacuna::testing {
namespace {

TEST(MinimizeByMultigrid, TheRigidBodyModesOfTheUnknownsBendATrussInFewIterations) {
  constexpr int columns = 150;
  TestContext context;
  std::vector<Eigen::Vector2d> rest;
  std::vector<Eigen::Vector2i> bars;
  for (int node = 0; node < 2 * columns; ++node) {
    rest.emplace_back(node / 2, node % 2);
    for (int other = std::max(0, node - 2); other < node; ++other) bars.emplace_back(other, node);
  }
  const Array<Eigen::Vector2d> start(context, rest);
  const Array<Eigen::Vector2i> edges(context, bars);
  const Array<Eigen::Vector2d> x = start.clone();
  Energy<Eigen::Vector2d> energy(context, x);
  energy.add_term("bars", edges, [&](Int bar, Vector<double, 2> a, Vector<double, 2> b) {
    const Double stretch = (b - a).norm() - (start[edges[bar][1]] - start[edges[bar][0]]).norm();
    return stretch * stretch;
  });
  energy.add_term("load", Array<int>(context, std::vector{2 * columns - 1}),
                  [](Int, Vector<double, 2> tip) { return 1e-7 * tip.y(); });
  energy.fix({0, 1});
  ASSERT_TRUE(is_ok(minimize(energy)));
  const Eigen::Vector2d tip = x.read(2 * columns - 1);

  const auto finds_the_tip = [&](IterativeSteps steps) {
    x.assign(start);
    steps.max_iterations = 40;
    return minimize(energy, {.max_iterations = 15, .iterative = steps}).ok() &&
           (x.read(2 * columns - 1) - tip).norm() < 1e-6;
  };
  EXPECT_TRUE(finds_the_tip({.preconditioner = Preconditioner::multigrid}));
  EXPECT_TRUE(finds_the_tip({.multigrid = AlgebraicMultigrid{.coarsest_size = 100}}));
  EXPECT_TRUE(finds_the_tip(
      {.multigrid = AlgebraicMultigrid{.near_null_space = rigid_body_modes(rest), .coarsest_size = 100}}));
  EXPECT_FALSE(finds_the_tip({.preconditioner = Preconditioner::block_jacobi}));
}

}  // namespace
}  // namespace lacuna::testing
