// What `minimize` calls a minimum with its default settings, in any units.
#include "tests/numerics/energies/fixture.hpp"

namespace lacuna::testing {
namespace {

constexpr double gravity = 9.8;

class Converging : public ::testing::Test {
 protected:
  Array<Eigen::Vector2i> path(int links) {
    std::vector<Eigen::Vector2i> pairs(links);
    for (int n = 0; n < links; ++n) pairs[n] = {n, n + 1};
    return {context, pairs};
  }

  TestContext context;
  /// Numbers that the terms read, so that all cases share their kernels.
  Scalar<double> unit{context};
  Scalar<double> length{context};
};

TEST_F(Converging, ALightBodyFallsInFloat) {
  constexpr float mass = 1.0F / 1024;
  constexpr float dt = 1.0F / 60;
  const Array<Eigen::Vector3f> x(context, 16);
  const Energy energy(context, x);
  energy.add_term("step", [](Int, Vector<float, 3> p) {
    return mass / 2 * p.squaredNorm() + dt * dt * static_cast<float>(gravity) * mass * p.y();
  });
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(x.read(3).y(), -gravity * dt * dt, 1e-8);
}

TEST_F(Converging, AStoneFallsByStepsBelowTheStepTolerance) {
  constexpr double dt = 1e-3;
  const int steps = on_simulator() ? 5 : 1000;
  const Array<double> y(context, std::vector{10.0});
  const Scalar<double> coasted(context);
  const Energy energy(context, y);
  energy.add_term("step", [&](Int, Double v) { return pow(v - coasted.value(), 2) / (2 * dt * dt) + gravity * v; });
  double last = 10;
  for (int step = 0; step < steps; ++step) {
    const double now = y.read(0);
    coasted.write(2 * now - std::exchange(last, now));
    ASSERT_TRUE(is_ok(minimize(energy, {.step_tolerance = 0.01 * dt})));
  }
  EXPECT_NEAR(10 - y.read(0), gravity * dt * dt * steps * (steps + 1) / 2, 1e-7);
}

TEST_F(Converging, ASteelRodStretchesAlikeInAnyUnits) {
  const int elements = on_simulator() ? 4 : 100;
  constexpr double stiffness = 2e11 * 1e-4;
  constexpr double force = 1e3;
  const Array<double> x(context, elements + 1);
  const Energy energy(context, x);
  energy.add_term("steel", path(elements), [&](Int, Double a, Double b) {
    const Double strain = (b - a) / length.value() * elements - 1;
    return unit.value() * stiffness / elements * strain * strain / 2;
  });
  energy.add_term("pull", Array<int>(context, std::vector{elements}),
                  [&](Int, Double tip) { return -unit.value() * force * tip / length.value(); });
  energy.fix({0});
  for (const auto& [joule, meter] : {std::pair{1.0, 1.0}, {1e-12, 1.0}, {1e12, 1.0}, {1.0, 1e-9}, {1e-12, 1e9}}) {
    unit.write(joule);
    length.write(meter);
    for (const auto& options : {MinimizeOptions<double>{}, MinimizeOptions<double>{.iterative = IterativeSteps{}}}) {
      for (int n = 0; n <= elements; ++n) x.write(n, meter * n / elements);
      ASSERT_TRUE(is_ok(minimize(energy, options))) << joule << ' ' << meter;
      EXPECT_NEAR(x.read(elements) / meter - 1, force / stiffness, 1e-12);
    }
  }
}

TEST_F(Converging, ADiodeSettlesWhateverTheUnitOfAnotherUnknown) {
  constexpr double thermal = 0.025;
  const Array<double> x(context, 2);
  const Energy energy(context, x);
  energy.add_term("diode", Array<int>(context, std::vector{0}),
                  [&](Int, Double volts) { return 1e-12 * thermal * exp(volts / thermal) - 1e-3 * volts; });
  energy.add_term("spring", Array<int>(context, std::vector{1}),
                  [&](Int, Double v) { return cosh(v / length.value() - 1.1); });
  for (const double meter : {1e-9, 1.0, 1e9, 1e15}) {
    length.write(meter);
    x.assign(std::vector{1.0, 0.0});
    ASSERT_TRUE(is_ok(minimize(energy))) << meter;
    EXPECT_NEAR(x.read(0), thermal * std::log(1e9), 1e-7) << meter;
    EXPECT_NEAR(x.read(1) / meter, 1.1, 1e-7) << meter;
  }
  x.assign(std::vector{1.0, 0.0});
  EXPECT_EQ(minimize(energy, {.max_iterations = 10}).status, Status::not_converged);
}

TEST_F(Converging, ASmallBondRelaxesBesideALongJourneyInFloat) {
  constexpr float bond = 1e-4F;
  const Array<float> x(context, std::vector{0.0F, 0.6F * bond});
  const Energy energy(context, x);
  energy.add_term("spring", Array<int>(context, std::vector{0}), [](Int, Float v) { return (v - 10) * (v - 10); });
  energy.add_term("bond", Array<int>(context, std::vector{1}),
                  [&](Int, Float r) { return pow(bond / r, 12) - 2 * pow(bond / r, 6); });
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(x.read(1) / bond, 1, 1e-3);
}

TEST_F(Converging, ConstraintsHoldInAnyUnits) {
  const Array<double> x(context, 2);
  const Energy energy(context, x);
  energy.add_term("bowl", [&](Int n, Double v) { return unit.value() * cosh(v - n); });
  const std::vector<Eigen::Triplet<double>> rows{{0, 0, 0.1}, {0, 1, 0.1}, {1, 0, 0.3}, {1, 1, 0.3}};
  energy.constrain(SparseMatrix<double>::from_triplets(context, 2, 2, rows),
                   Array<double>(context, std::vector{0.4, 1.2}));
  for (const double joule : {1e-12, 1.0, 1e12}) {
    unit.write(joule);
    x.fill(0);
    ASSERT_TRUE(is_ok(minimize(energy))) << joule;
    EXPECT_NEAR(x.read(0), 1.5, 1e-12);
    EXPECT_NEAR(x.read(1), 2.5, 1e-12);
  }
}

TEST_F(Converging, AFreeBodyComesToRestAndStaysThereInAnyUnits) {
  const Chain chain(context, 4);
  const Energy energy(context, chain.x);
  energy.add_term("spring", chain.links, [&](Int e, Point a, Point b) { return unit.value() * spring(e, a, b); });
  const std::vector<Eigen::Vector3d> start = chain.x.to_vector();
  for (const double joule : {1e-12, 1.0, 1e12}) {
    unit.write(joule);
    chain.x.assign(start);
    ASSERT_TRUE(is_ok(minimize(energy))) << joule;
    const Eigen::VectorXd rest = flat(chain.x);
    for (int n = 0; n < 3; ++n) EXPECT_NEAR((chain.x.read(n + 1) - chain.x.read(n)).norm(), 1, 1e-9);
    ASSERT_TRUE(is_ok(minimize(energy))) << joule;
    EXPECT_LT((flat(chain.x) - rest).norm(), 1e-7);
  }
}

/// Here the unknowns are tiny, and say nothing of the rounding in the positions that they are added to.
TEST_F(Converging, DisplacementsConvergeUnderAnyLoad) {
  const int elements = on_simulator() ? 6 : 60;
  const Array<double> u(context, elements + 1);
  const Energy energy(context, u);
  energy.add_term("bar", path(elements),
                  [](Int e, Double a, Double b) { return pow((0.1 * (e + 1) + b) - (0.1 * e + a) - 0.1, 2) / 2; });
  energy.add_term("pull", Array<int>(context, std::vector{elements}),
                  [&](Int, Double tip) { return -unit.value() * tip; });
  energy.fix({0});
  for (const double force : {0.0, 1e-9, 1e-3}) {
    unit.write(force);
    u.fill(0);
    ASSERT_TRUE(is_ok(minimize(energy))) << force;
    EXPECT_NEAR(u.read(elements), force * elements, 1e-13);
  }
}

TEST_F(Converging, SmallStepsBesideABarrierAreNotTheEnd) {
  const Array<double> x(context, std::vector{1 + 1e-13});
  const Energy energy(context, x);
  energy.add_term("barrier", [](Int, Double v) { return v - log(v - 1); });
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(x.read(0), 2, 1e-12);
}

TEST_F(Converging, AMinimumWithNoCurvatureIsFound) {
  const Array<double> x(context, std::vector{1.0});
  const Energy energy(context, x);
  energy.add_term("flat", [](Int, Double v) { return pow(v, 4); });
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(x.read(0), 0, 1e-8);
}

TEST_F(Converging, ItLeavesAMaximumInAnyUnits) {
  using Options = MinimizeOptions<double>;
  const Array<double> x(context, 1);
  const Energy energy(context, x);
  energy.add_term("wells", [&](Int, Double v) { return unit.value() * pow(pow(v / length.value(), 2) - 1, 2); });
  const auto expect_a_well = [&](double joule, double meter, const Options& options) {
    unit.write(joule);
    length.write(meter);
    x.fill(0);
    ASSERT_TRUE(is_ok(minimize(energy, options)));
    EXPECT_NEAR(std::abs(x.read(0)) / meter, 1, 1e-8);
  };
  expect_a_well(1e-12, 1e9, {});
  expect_a_well(1e12, 1e-9, {});
  for (const Options& options : {Options{}, Options{.tolerance = 1e-10}, Options{.step_tolerance = 1e-6},
                                 Options{.direct = {Factorization::lu}}, Options{.iterative = IterativeSteps{}}})
    expect_a_well(1, 1, options);
  x.fill(0);
  EXPECT_EQ(minimize(energy, {.projection = Projection::never}).status, Status::not_positive_definite);
  EXPECT_EQ(minimize(energy, {.max_iterations = 0}).status, Status::not_converged);
}

TEST_F(Converging, ItLeavesAMaximumThatHasNoCurvature) {
  const Array<double> x(context, 1);
  const Energy energy(context, x);
  energy.add_term("wells", [](Int, Double v) { return pow(pow(v / 3, 4) - 1, 2); });
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(std::abs(x.read(0)), 3, 1e-8);
}

/// Two unit springs between supports that are 1.6 apart rest as the sides of two 3-4-5 triangles.
TEST_F(Converging, ASqueezedChainBuckles) {
  const Points x(context, 3);
  const Energy energy(context, x);
  energy.add_term("spring", path(2), spring);
  energy.fix({0, 2});
  const std::vector<Eigen::Vector3d> straight{{0, 0, 0}, {0.7, 0, 0}, {1.6, 0, 0}};
  x.assign(straight);
  ASSERT_TRUE(is_ok(minimize(energy)));
  EXPECT_NEAR(x.read(1).x(), 0.8, 1e-8);
  EXPECT_NEAR(x.read(1).tail<2>().norm(), 0.6, 1e-8);

  const auto hold = [&](const std::vector<Eigen::Triplet<double>>& rows) {
    const int count = rows.back().row() + 1;
    energy.constrain(SparseMatrix<double>::from_triplets(context, count, 9, rows), Array<double>(context, count));
    x.assign(straight);
    return minimize(energy);
  };
  ASSERT_TRUE(is_ok(hold({{0, 4, 1}})));
  EXPECT_LT((x.read(1).cwiseAbs() - Eigen::Vector3d(0.8, 0, 0.6)).norm(), 1e-8);
  ASSERT_TRUE(is_ok(hold({{0, 4, 1}, {1, 5, 1}})));
  EXPECT_LT((x.read(1) - Eigen::Vector3d(0.8, 0, 0)).norm(), 1e-8);
}

TEST_F(Converging, AStepIsComputedAgainForAContactThatAlreadyPushes) {
  const Array<double> y(context, std::vector{0.5});
  const Energy energy(context, y);
  energy.add_term("spring", [](Int, Double v) { return v * v / 2; });
  energy.add_term("floor", Array<int>(context, 0), [](Int, Double v) { return 50 * pow(min(v - 1, 0), 2); });
  const auto find_contacts = [&](const Array<double>&) {
    energy.set_elements("floor", Array<int>(context, std::vector{0}));
    return 1;
  };
  ASSERT_TRUE(is_ok(minimize(energy, {.limit_step = find_contacts})));
  EXPECT_NEAR(y.read(0), 100.0 / 101, 1e-12);
}

TEST_F(Converging, OneIterationIsEnoughForAParabola) {
  const Array<double> x(context, 1);
  const Energy energy(context, x);
  energy.add_term("bowl", [](Int, Double v) { return 1e-20 * pow(v - 0.3, 2); });
  EXPECT_EQ(minimize(energy, {.max_iterations = 0}).status, Status::not_converged);
  EXPECT_TRUE(is_ok(minimize(energy, {.max_iterations = 1})));
  EXPECT_NEAR(x.read(0), 0.3, 1e-15);
}

}  // namespace
}  // namespace lacuna::testing
