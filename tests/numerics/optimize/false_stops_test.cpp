// Starts from which a search seems to have converged while it is far from any minimum.
#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

auto square(const auto& value) { return value * value; }

class FalseStops : public ::testing::Test {
 protected:
  template <class T>
  using Three = std::array<T, 3>;

  /// Where a successful search over a formula of three numbers ends.
  template <class T, class Formula>
  Eigen::Vector3d end_from(const Three<T>& start, const Formula& formula, const OptimizeOptions& options = {},
                           const Three<T>& lowest = {-INFINITY, -INFINITY, -INFINITY}) {
    const Array<T> x(context, std::span(start), {.differentiable = true});
    const Array<T> lower(context, std::span(lowest));
    const Scalar<T> loss(context, {.differentiable = true});
    const auto measure = kernel(context, "measure", [&] { loss += formula(Var<T>(x[0]), Var<T>(x[1]), Var<T>(x[2])); });
    const OptimizeReport report = optimize(context, measure, loss, {bounded(x, lower, INFINITY)}, options);
    EXPECT_TRUE(report.ok()) << report.message;
    return {x.read(0), x.read(1), x.read(2)};
  }

  static ::testing::AssertionResult is_near(const Eigen::Vector3d& found, const Eigen::Vector3d& wanted, double share) {
    const Eigen::Array3d sizes = (wanted.array() == 0).select(1, wanted.array().abs());
    if (((found - wanted).array().abs() <= share * sizes).all()) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the search ended at " << found.transpose();
  }

  TestContext context;
};

TEST_F(FalseStops, ANumberThatIsStuckNearZeroGoesOn) {
  const auto product = [](Float a, Float b, Float c) {
    return square(a * b * c - 6) + square(a - 1) / 100 + square(b - 2) / 100;
  };
  EXPECT_TRUE(is_near(end_from<float>({2000, 9000, 0.1F}, product), {1, 2, 3}, 1e-2));
  if (on_simulator()) return;
  EXPECT_TRUE(is_near(end_from<float>({7, 900000, -0.8F}, product), {1, 2, 3}, 1e-2));
}

TEST_F(FalseStops, ANumberJustOffItsBoundGoesOn) {
  LACUNA_ONLY_ON(Device::cpu);
  const auto wells = [](Double a, Double b, Double c) {
    return log1p(square(a * 1e5 - 3)) + log1p(square(b * 10 + 2)) + log1p(square(c * 1e-5 - 1));
  };
  EXPECT_TRUE(is_near(end_from<double>({5e-4, 500, -5e6}, wells, {}, {1.5e-5, -INFINITY, 0}), {3e-5, -0.2, 1e5}, 1e-4));
  const auto bowl = [](Float a, Float b, Float c) {
    return 1000000 * square(a + b - 3) + square(a - b - 1) + square(c - a) / 100;
  };
  EXPECT_TRUE(is_near(end_from<float>({0.8F, 6000, 9}, bowl, {}, {-INFINITY, 1.5, 0}), {1.5, 1.5, 1.5}, 2e-2));
}

TEST_F(FalseStops, ANumberThatStifferOnesKeepStillGetsItsTurn) {
  LACUNA_ONLY_ON(Device::cpu);
  const auto bowl = [](Double a, Double b, Double c) {
    return square(square(a * 1e5 - 1)) + 1000 * square(square(b * 1e3 - 2)) + square(c / 100 - 1) / 1e6;
  };
  EXPECT_TRUE(is_near(end_from<double>({-2, 900, -6e6}, bowl), {1e-5, 2e-3, 100}, 1e-2));
  const auto beale = [](Double a, Double b, Double c) {
    return square(1.5 - a + a * b) + square(2.25 - a + a * b * b) + square(2.625 - a + a * b * b * b) + square(c - 1);
  };
  EXPECT_NEAR(end_from<double>({1e5, 5e4, -700}, beale).z(), 1, 1e-3);
}

TEST_F(FalseStops, OneSteepNumberDoesNotEndAdam) {
  LACUNA_ONLY_ON(Device::cpu);
  const auto wall = [](Double a, Double b, Double c) { return exp(a) - a + square(b - 1) + square(c); };
  EXPECT_TRUE(
      is_near(end_from<double>({30, 5, 0}, wall, {.method = Optimizer::adam, .learning_rate = 5}), {0, 1, 0}, 2e-2));
  const auto trough = [](Float a, Float b, Float c) { return 1e8F * a * a + square(b - 1) + square(c); };
  EXPECT_TRUE(is_near(end_from<float>({2, 50, 0}, trough, {.method = Optimizer::adam, .learning_rate = 0.05}),
                      {0, 1, 0}, 2e-2));
}

TEST_F(FalseStops, AMaximumIsLeftAndANumberThatPlaysNoPartStays) {
  const auto wells = [](Double a, Double b, Double) { return square(a * a - 4) + square(b * b - 4); };
  for (const Optimizer method : {Optimizer::lbfgs, Optimizer::adam}) {
    for (const double b : {0.0, 1.0}) {
      const Eigen::Vector3d end = end_from<double>({0, b, 7}, wells, {.method = method, .learning_rate = 0.1});
      EXPECT_TRUE(is_near(end.cwiseAbs(), {2, 2, 7}, 1e-3)) << b;
      EXPECT_EQ(end.z(), 7);
      if (on_simulator()) return;
    }
  }
}

TEST_F(FalseStops, ASaddleIsLeftByAStartOnItOrOnItsRidge) {
  const auto saddle = [](Double a, Double b, Double) { return a * b + (square(a * a) + square(b * b)) / 4; };
  for (const Optimizer method : {Optimizer::lbfgs, Optimizer::adam}) {
    for (const double start : {0.0, 2.0}) {
      const Eigen::Vector3d end = end_from<double>({start, start, 7}, saddle, {.method = method, .learning_rate = 0.1});
      EXPECT_NEAR(end.x() * end.y(), -1, 1e-3) << start;
      EXPECT_EQ(end.z(), 7);
      if (on_simulator()) return;
    }
  }
}

TEST_F(FalseStops, AToleranceEndsTheSearchAtAMinimumButNotAtASaddle) {
  const auto saddle = [](Double a, Double b, Double) { return a * b + (square(a * a) + square(b * b)) / 4; };
  for (const Optimizer method : {Optimizer::lbfgs, Optimizer::adam}) {
    const OptimizeOptions options{.method = method, .tolerance = 1e-3, .learning_rate = 0.1};
    for (const double start : {0.0, 2.0}) {
      const Eigen::Vector3d end = end_from<double>({start, start, 7}, saddle, options);
      EXPECT_NEAR(end.x() * end.y(), -1, 1e-2) << start;
      EXPECT_EQ(end.z(), 7);
      if (on_simulator()) return;
    }
    EXPECT_EQ(end_from<double>({1.0001, -1, 7}, saddle, options), Eigen::Vector3d(1.0001, -1, 7));
  }
}

TEST_F(FalseStops, ASaddleIsLeftOnlyWhereTheBoundsAllow) {
  LACUNA_ONLY_ON(Device::cpu);
  const auto product = [](Float a, Float b, Float c) { return a * b + c * c * c; };
  EXPECT_EQ(end_from<float>({0, 0, 0}, product, {.upper = 1}, {0, 0, 0}), Eigen::Vector3d(0, 0, 0));
  EXPECT_EQ(end_from<float>({0, 0, 0}, product, {.upper = 1}, {0, -1, -1}), Eigen::Vector3d(1, -1, -1));
}

TEST_F(FalseStops, TheSearchDoesNotStrayAmongEqualMinima) {
  LACUNA_ONLY_ON(Device::cpu);
  const Eigen::Vector3d normal(0.7, -1.3, 0.4);
  const auto trough = [&](Double a, Double b, Double c) {
    const Double distance = normal.x() * a + normal.y() * b + normal.z() * c - 1;
    return 1 + square(distance) + square(square(distance));
  };
  for (const double size : {0.3, 1.1, 2.7, -1.9, -0.6}) {
    const Eigen::Vector3d start(size, 1 - size, size * size);
    const Eigen::Vector3d nearest = start - (normal.dot(start) - 1) / normal.squaredNorm() * normal;
    EXPECT_LT((end_from<double>({start.x(), start.y(), start.z()}, trough) - nearest).norm(), 1e-3) << size;
  }
}

TEST_F(FalseStops, AFitThatEndsInTheErrorsOfItsSimulationIsNoFailure) {
  LACUNA_ONLY_ON(Device::cpu);
  const auto misfit = [](Double a, Double b, Double c) {
    const Double error = 1e-7 * sin(1e12 * floor(1e15 * (a + 2 * b + 3 * c)));
    return square(a + b / 2 - 2 + error) + 3 * square(b - 2 - error) + 9 * square(c - a + error) + square(error);
  };
  for (const double start : {-3.0, 0.4, 5.0})
    EXPECT_TRUE(is_near(end_from<double>({start, 1, 3}, misfit), {1, 2, 1}, 1e-5));
}

TEST_F(FalseStops, AStartAtTheMinimumIsKept) {
  const auto bowl = [](Double a, Double b, Double c) { return square(a - 1) + square(square(b)) + square(c + a); };
  for (const Optimizer method : {Optimizer::lbfgs, Optimizer::adam})
    EXPECT_EQ(end_from<double>({1, 0, -1}, bowl, {.method = method}), Eigen::Vector3d(1, 0, -1));
}

}  // namespace
}  // namespace lacuna::testing
