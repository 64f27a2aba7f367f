// Lacuna in a program that uses CUDA itself.
#include <algorithm>
#include <span>
#include <thread>

#include <lacuna/core/array.hpp>

#include "tests/core/gpu/host_program.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

TEST(Guest, WorksInTheOrderOfTheHostsStream) {
  const HostProgram host;
  TestContext context({.cuda = {.stream = host.stream}});
  int* const memory = host.on_gpu(6);
  const auto even = Array<int>::borrow(context, memory, 3, 2 * sizeof(int));
  const auto odd = Array<int>::borrow(context, memory + 1, 3, 2 * sizeof(int));
  host.fill(memory, 6, 7);
  odd.assign(std::vector{1, 2, 3});
  host.fill(memory + 3, 1, 9);
  even.assign(odd);
  EXPECT_THAT(host.read(memory, 6), ElementsAre(1, 1, 9, 9, 3, 3));
}

TEST(Guest, MakesAStreamOfItsOwnInTheHostsContext) {
  const HostProgram host;
  TestContext context({.cuda = {.context = host.context}});
  int* const memory = host.on_gpu(3);
  Array<int>::borrow(context, memory, 3).fill(4);
  context.synchronize();
  EXPECT_THAT(host.read(memory, 3), ElementsAre(4, 4, 4));
}

TEST(Guest, WorksOnTheLegacyDefaultStream) {
  TestContext context({.cuda = {.stream = CU_STREAM_LEGACY}});
  const Array<int> a(context, 2);
  a.fill(3);
  EXPECT_THAT(a.to_vector(), ElementsAre(3, 3));
}

TEST(Guest, LeavesTheThreadsContextAsItWas) {
  const HostDriver driver;
  const auto use_lacuna = [&] {
    CUcontext before = driver.current_context();
    {
      TestContext context;
      EXPECT_EQ(driver.current_context(), before);
      const Array<int> a(context, 3);
      a.fill(1);
      EXPECT_EQ(a.read(2), 1);
      const int on_host = 0;
      EXPECT_THROW((void)Array<int>::borrow(context, &on_host, 1), UsageError);
      EXPECT_EQ(driver.current_context(), before);
    }
    EXPECT_EQ(driver.current_context(), before);
  };
  use_lacuna();
  const HostProgram host;
  ASSERT_EQ(driver.current_context(), host.context);
  use_lacuna();
}

TEST(Guest, LeavesTheHostsStreamAndMemoryAlive) {
  const HostProgram host;
  int* const memory = host.on_gpu(2);
  {
    TestContext context({.cuda = {.context = host.context, .stream = host.stream}});
    Array<int>::borrow(context, memory, 2).fill(5);
  }
  host.fill(memory, 1, 6);
  EXPECT_THAT(host.read(memory, 2), ElementsAre(6, 5));
}

TEST(Guest, AHandleMayOutliveEvenTheHostsContext) {
  Array<int> survivor;
  {
    const HostProgram host;
    TestContext context({.cuda = {.stream = host.stream}});
    survivor = Array<int>(context, 1000);
    survivor.fill(1);
  }
  EXPECT_TRUE(throws<UsageError>([&] { (void)survivor.read(0); }, "context was destroyed"));
  survivor = {};
  TestContext later;
  EXPECT_EQ(Array<int>(later, 1).read(0), 0);
}

TEST(Guest, IsDoneWithPinnedMemoryWhenACallReturns) {
  const HostProgram host;
  TestContext context({.cuda = {.stream = host.stream}});
  constexpr int count = 1 << 20;
  const std::span values(host.pinned(count), count);
  std::ranges::fill(values, 1);
  const Array<int> a(context, values);
  values.back() = 2;
  EXPECT_EQ(a.read(count - 1), 1);
}

TEST(Guest, ServesSeveralThreadsAtOnce) {
  TestContext context;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([&context, number] {
      for (int round = 0; round < 20; ++round) {
        const Array<int> a(context, 300);
        a.fill(100 * number + round);
        EXPECT_EQ(a.clone().to_vector(), std::vector(300, 100 * number + round));
      }
    });
  }
}

TEST(Guest, RefusesOptionsThatCannotWork) {
  const auto opening = [](CudaOptions options) { return [=] { const TestContext context({.cuda = options}); }; };
  const HostProgram first;
  const HostProgram second;
  const int count = first.gpu_count();
  EXPECT_TRUE(throws<DeviceError>(opening({.ordinal = count}), "cuda.ordinal is " + std::to_string(count)));
  EXPECT_TRUE(throws<UsageError>(opening({.ordinal = -1}), "cuda.ordinal is -1"));
  EXPECT_TRUE(throws<UsageError>(opening({.stream = CU_STREAM_PER_THREAD}), "per-thread"));
  EXPECT_TRUE(throws<UsageError>(opening({.context = first.context, .stream = second.stream}), "does not belong"));
}

}  // namespace
}  // namespace lacuna::testing
