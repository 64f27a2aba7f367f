#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

TEST(Jacobian, HasARowForEachOutputNumberAndLeavesTheDataAlone) {
  TestContext context;
  const Array<Eigen::Vector2d> x(context, std::vector<Eigen::Vector2d>{{1, 2}, {3, 5}}, {.differentiable = true});
  const Scalar<float> gain(context, {.differentiable = true});
  const Scalar<double> unused(context, {.differentiable = true});
  const Scalar<double> area(context, {.differentiable = true});
  gain.write(7);
  const auto step = kernel(context, "step", [&] {
    area.value() = x[0].x() * x[1].y();
    x[0] = Vector<double, 2>(gain.value() * x[1].x(), x[0].y() * x[0].y());
  });
  const Eigen::MatrixXd expected{
      {5, 0, 0, 1, 0, 0}, {0, 0, 7, 0, 0, 3}, {0, 4, 0, 0, 0, 0}, {0, 0, 1, 0, 0, 0}, {0, 0, 0, 1, 0, 0}};
  EXPECT_EQ(jacobian(context, step, {area, x}, {x, unused, gain}), expected);
  EXPECT_EQ(jacobian(context, step, {x.slice(Axis(0), 0, 1)}, {x.slice(Axis(0), 1, 2)}), expected.block(1, 2, 2, 2));
  EXPECT_EQ(x.read(0), Eigen::Vector2d(1, 2));
  EXPECT_EQ(area.read(), 0);
  EXPECT_EQ(x.grad().read(1), Eigen::Vector2d(0, 0));
}

TEST(Jacobian, OfAStencilOnAFieldIsItsMatrix) {
  TestContext context;
  Layout<1> layout;
  const auto cells = layout.root().hash().bitmasked(4);
  const auto u = cells.place<double>("u", {.differentiable = true});
  const auto v = cells.place<double>("v", {.differentiable = true});
  const Tree<1> tree = layout.finalize(context);
  for (const int cell : {-1, 0, 1, 90}) u.write(cell, 1);
  const auto difference =
      kernel(context, "difference", [&] { for_each(u, [&](Int i) { v[i] = 3 * u[i + 1] - u[i]; }); });
  const auto order = tree.active_cells(cells);
  const Eigen::MatrixXd expected = Eigen::MatrixXd::NullaryExpr(4, 4, [&](Eigen::Index row, Eigen::Index column) {
    return row == column ? -1.0 : order[column][0] == order[row][0] + 1 ? 3.0 : 0.0;
  });
  EXPECT_EQ(jacobian(context, difference, {v}, {u}), expected);
}

TEST(Jacobian, RefusesDataWithNoGradient) {
  TestContext context;
  const Array<double> plain(context, 2, {.name = "plain"});
  EXPECT_TRUE(throws<UsageError>([&] { return jacobian(context, [] {}, {}, {plain}); }, "jacobian", "'plain'"));
}

}  // namespace
}  // namespace lacuna::testing
