#include <tbb/task_arena.h>

#include <optional>

#include <lacuna/core/array.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

TEST(Context, CountsMemoryAndEnforcesItsLimit) {
  TestContext context({.memory_limit = 1000});
  {
    const Array<double> a(context, 100);
    EXPECT_EQ(context.statistics().bytes_held, 800);
    EXPECT_TRUE(throws<MemoryError>([&] { return a.clone(); }, "800 bytes", "200 bytes", "memory_limit"));
  }
  EXPECT_EQ(context.statistics().bytes_held, 0);
  EXPECT_EQ(context.statistics().peak_bytes_held, 800);
  EXPECT_EQ(Array<double>(context, 125).size(), 125);
}

TEST(Context, AHandleThatOutlivesItGivesAnError) {
  std::optional<TestContext> context(std::in_place);
  const Array<int> a(*context, 3, {.name = "a"});
  context.reset();
  EXPECT_TRUE(throws<UsageError>([&] { (void)a.read(0); }, "'a'", "context was destroyed"));
}

TEST(Context, SaysWhichDeviceItIsOn) {
  const TestContext context;
  EXPECT_EQ(context.device(), test_device());
  EXPECT_EQ(context.device_name() == "CPU", !on_cuda());
}

TEST(Context, DoesNotMixWithAnother) {
  TestContext first;
  TestContext second;
  EXPECT_TRUE(throws<UsageError>([&] { Array<int>(first, 1).assign(Array<int>(second, 1)); }, "different contexts"));
}

TEST(Context, UsesItsOwnThreadsOrTheHosts) {
  EXPECT_EQ(Context({.threads = 1}).threads(), 1);
  const TestContext guest({.use_host_arena = true});
  tbb::task_arena(1).execute([&] { EXPECT_EQ(guest.threads(), 1); });
}

TEST(Context, RefusesBadOptions) {
  EXPECT_TRUE(throws<UsageError>([] { return Context({.threads = -1}); }, "threads"));
  EXPECT_TRUE(throws<UsageError>([] { return Context({.memory_limit = -1}); }, "memory_limit"));
  EXPECT_TRUE(throws<UsageError>([] { return Context({.threads = 2, .use_host_arena = true}); }, "not both"));
  const ContextOptions interpreted_on_a_gpu{.device = Device::cuda, .execution = Execution::interpreter};
  EXPECT_TRUE(throws<UsageError>([&] { return Context(interpreted_on_a_gpu); }, "run on the CPU"));
}

}  // namespace
}  // namespace lacuna::testing
