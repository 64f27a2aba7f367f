#include <gmock/gmock.h>

#include "examples/inverse_mpm/throw.hpp"
#include "tests/support/device.hpp"

namespace inverse_mpm {
namespace {

using Eigen::Vector3f;

/// 64 particles, which reach the floor after about 25 steps.
class InverseMpm : public ::testing::Test {
 protected:
  lacuna::testing::TestContext context;
  Throw flight{context, 0.03125F, 60, {0.03F, 0.018F, 0.01F}};
  Vector3f velocity{0.8F, -1, 0.1F};
};

TEST_F(InverseMpm, TheGradientThroughABounceAgreesWithDifferences) {
  const Vector3f gradient = flight.differentiate(velocity, /*states=*/8).gradient;
  for (int axis = 0; axis < 3; ++axis) {
    constexpr float step = 0.02F;
    flight.fly(velocity + step * Vector3f::Unit(axis));
    const float above = flight.loss();
    flight.fly(velocity - step * Vector3f::Unit(axis));
    EXPECT_NEAR(gradient[axis], (above - flight.loss()) / (2 * step), 0.02 * gradient.norm()) << axis;
  }
}

TEST_F(InverseMpm, AimingFindsTheTarget) {
  if (lacuna::testing::on_simulator()) GTEST_SKIP() << "thousands of steps take too long on the simulator";
  flight.fly({1, -1.2F, 0.4F});
  Vector3f landing = Vector3f::Zero();
  for (const Vector3f& position : flight.particles().position.to_vector()) landing += position / 64;

  Throw again(context, 0.03125F, 60, landing);
  again.fly(velocity);
  const float first_loss = again.loss();
  again.fly(again.aim(velocity, 10, [](const Vector3f&, double) {}));
  EXPECT_LT(again.loss(), 1e-2 * first_loss);
}

}  // namespace
}  // namespace inverse_mpm
