// The checks that the random tests rely on can fail.
#include <gmock/gmock.h>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/layout.hpp>

#include "core/array/array_state.hpp"
#include "tests/codegen/random/guard_page_watch.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

bool touches_guard_page(const std::byte* address) {
  const GuardPageWatch watch("the address is not even mapped");
  (void)*static_cast<const volatile std::byte*>(address);
  return watch.has_seen_a_touch();
}

TEST(GuardPages, FollowArraysOfAnySize) {
  LACUNA_ONLY_ON(Device::cpu);
  TestContext context({.self_checks = {.guard_pages = true}});
  for (const int size : {16, 1024, 1 << 20}) {
    const Array<float> array(context, size);
    const std::byte* const end = detail::Internals::of(array).get().data() + size * sizeof(float);
    EXPECT_FALSE(touches_guard_page(end - 1));
    EXPECT_TRUE(touches_guard_page(end));
  }
}

std::string listing_of_stencil(const SelfChecks& checks) {
  TestContext context({.self_checks = checks});
  Layout<1> layout;
  const auto cells = layout.root().pointer(4).dense(8);
  const auto u = cells.place<float>("u");
  const auto v = cells.place<float>("v");
  const Tree<1> tree = layout.finalize(context);
  return kernel(context, "shift", [&] { for_each(u, [&](Int i) { v[i] = u[i + 1]; }); }).listing(Listing::ir);
}

TEST(Assertions, AreCompiledOnlyOnRequest) {
  EXPECT_THAT(listing_of_stencil({.assertions = true}), ::testing::HasSubstr("check proof"));
  EXPECT_THAT(listing_of_stencil({}), ::testing::Not(::testing::HasSubstr("check")));
}

}  // namespace
}  // namespace lacuna::testing
