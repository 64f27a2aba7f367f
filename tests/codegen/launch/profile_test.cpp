#include <gmock/gmock.h>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/launch/profile.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/layout.hpp>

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

TEST(Profile, SaysHowEachLoopIsRunInTheNamesOfItsData) {
  TestContext context;
  Layout<1> layout;
  const auto cells = layout.root().pointer(4).dense(8);
  const auto u = cells.place<float>("u"), v = cells.place<float>("v");
  const Tree<1> tree = layout.finalize(context);
  kernel(context, "halve", [&] { for_each(u, [&](Int i) { u[i] = v[i / 2]; }); })();
  EXPECT_THAT(profile_loops(context, "halve"),
              ElementsAre(::testing::HasSubstr("field 'v': walk (not a constant step")));
  kernel(context, "the same", [&] { for_each(v, [&](Int i) { v[i] = u[i / 2]; }); })();
  EXPECT_THAT(profile_loops(context, "the same"), ElementsAre(::testing::HasSubstr("field 'u': walk")));
  EXPECT_THAT(profile_loops(context, "never launched"), IsEmpty());
}

TEST(Profile, FieldsThatAreStoredAlikeShareOneCompile) {
  TestContext context;
  Layout<1> layout;
  const auto cells = layout.root().pointer(4).dense(8);
  const auto a = cells.place<float>("a"), b = cells.place<float>("b"), c = cells.place<float>("c");
  const Tree<1> tree = layout.finalize(context);
  a.write(9, 1), b.write(9, 10), c.write(9, 100);
  const auto add = kernel(context, "add", [](const Field<float, 1>& to, const Field<float, 1>& from) {
    for_each(to, [&](Int i) { to[i] += from[i] + from[i / 9 * 9]; });
  });
  add(a, b);
  add(b, c);
  add(c, a);
  EXPECT_THAT((std::array{a.read(9), b.read(9), c.read(9)}), ElementsAre(21, 210, 142));
  EXPECT_EQ(profile(context).at(0).compiles, 1);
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
