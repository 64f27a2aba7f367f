#include <gmock/gmock.h>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/launch/profile.hpp>

#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Gt;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

TEST(Profile, CountsLaunchesAndCompilesByName) {
  TestContext context;
  EXPECT_THAT(profile(context), IsEmpty());
  const auto twice = kernel(context, "twice", [](auto x) { return x + x; });
  const auto negate = kernel(context, "negate", [](Int x) { return -x; });
  twice(1);
  twice(2);
  twice(0.5);
  negate(1);
  (void)negate.listing(Listing::ir, 1);

  const std::vector<KernelProfile> kernels = profile(context);
  ASSERT_THAT(kernels,
              UnorderedElementsAre(FieldsAre("twice", 3, Gt(0), 2, Gt(0)), FieldsAre("negate", 1, Gt(0), 1, Gt(0))));
  EXPECT_GE(kernels[0].seconds, kernels[1].seconds);
  EXPECT_NEAR(kernels[0].compile_seconds + kernels[1].compile_seconds, context.statistics().compile_seconds, 1e-9);
}

TEST(Profile, AResetStartsItAfreshAndKeepsTheCode) {
  TestContext context;
  const auto negate = kernel(context, "negate", [](Int x) { return -x; });
  negate(1);
  reset_profile(context);
  EXPECT_THAT(profile(context), IsEmpty());
  negate(1);
  EXPECT_THAT(profile(context), ElementsAre(FieldsAre("negate", 1, Gt(0), 0, 0)));
  EXPECT_EQ(context.statistics().kernels_compiled, 1);
}

TEST(Profile, ALaunchThatFaultsCountsAndOnlyInItsOwnContext) {
  TestContext context;
  TestContext other;
  EXPECT_THROW(kernel(context, "divide", [](Int x) { return 1 / x; })(0), KernelError);
  EXPECT_THAT(profile(context), ElementsAre(FieldsAre("divide", 1, _, 1, _)));
  EXPECT_THAT(profile(other), IsEmpty());
}

}  // namespace
}  // namespace lacuna::testing
