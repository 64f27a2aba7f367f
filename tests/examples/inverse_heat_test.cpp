#include "examples/inverse_heat/search.hpp"
#include "tests/support/device.hpp"

namespace inverse_heat {
namespace {

TEST(InverseHeat, ThePlateKeepsItsHeat) {
  lacuna::testing::TestContext context;
  const Plate plate(context, 12, /*steps=*/10);
  const auto total = [](const Temperatures& temperatures) {
    Eigen::Vector4d sum = Eigen::Vector4d::Zero();
    for (const Eigen::Vector4f& each : temperatures.to_vector()) sum += each.cast<double>();
    return sum;
  };
  EXPECT_LT((total(plate.cool(hidden_pattern(context, 12))) - total(plate.start())).norm(), 1e-4);
}

TEST(InverseHeat, TheSearchFindsTheConductivity) {
  if (lacuna::testing::on_simulator()) GTEST_SKIP() << "thousands of steps take too long on the simulator";
  lacuna::testing::TestContext context;
  const Plate plate(context, 32, /*steps=*/30);
  const Conductivity truth = hidden_pattern(context, 32);
  const Conductivity found(context, 32);
  found.fill(1);
  const double first_error = relative_error(found, truth);
  const lc::OptimizeReport report =
      fit_conductivity(context, plate, plate.measure(truth, /*noise=*/0), found, {.max_iterations = 80});
  EXPECT_LT(report.evaluations, 120);
  EXPECT_LT(relative_error(found, truth), 0.25 * first_error);
}

}  // namespace
}  // namespace inverse_heat
