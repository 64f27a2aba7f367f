#include <lacuna/core/array.hpp>

#include "core/array/array_state.hpp"
#include "tests/core/gpu/host_program.hpp"
#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

using detail::Internals;

/// Two simulated GPUs, small enough to fill. The simulator reads these when the first test starts it.
[[maybe_unused]] const bool is_set_up =
    setenv("LACUNA_SIMULATOR_MEMORY", "268435456", 1) == 0 && setenv("LACUNA_SIMULATOR_DEVICES", "2", 1) == 0;

Array<std::uint8_t, 2> array_of_bytes(Context& context, std::int64_t bytes) {
  return {context, {bytes / 1024, 1024}, {.name = "huge"}};
}

TEST(GpuMemory, RunningOutIsAnErrorAndTheContextLivesOn) {
  TestContext context({.memory_limit = INT64_MAX});
  const Array<int> kept(context, std::vector{1, 2, 3});
  const std::int64_t whole_gpu = Internals::of(context)->gpu()->properties().memory;
  for (const std::int64_t bytes : {whole_gpu, 2 * whole_gpu}) {
    EXPECT_TRUE(throws<MemoryError>([&] { return array_of_bytes(context, bytes); }, "'huge'", "the card has no more"));
  }
  EXPECT_EQ(context.statistics().bytes_held, 12);
  EXPECT_EQ(kept.clone().to_vector(), (std::vector{1, 2, 3}));
}

TEST(GpuMemory, ABlockThatIsUsedAgainStartsAsZeros) {
  TestContext context;
  const auto address_of = [](const Array<int>& array) { return Internals::of(array).get().data(); };
  Array<int> a(context, 10'000);
  const std::byte* const first = address_of(a);
  a.fill(7);
  a = {};
  a = Array<int>(context, 10'001);
  EXPECT_EQ(address_of(a), first);
  EXPECT_EQ(a.to_vector(), std::vector(10'001, 0));
}

TEST(GpuMemory, KeptBlocksGiveWayToALargeArray) {
  if (!on_simulator()) GTEST_SKIP() << "it fills the card, which others may be using";
  TestContext context;
  const std::int64_t free = Internals::of(context)->gpu()->free_memory();
  (void)array_of_bytes(context, free / 32);
  EXPECT_EQ(Internals::of(context)->gpu()->free_memory(), free);
  EXPECT_NO_THROW((void)array_of_bytes(context, free - free / 64));
}

TEST(GpuMemory, FewBlocksAreKeptAndNoneAfterTheContext) {
  if (!on_simulator()) GTEST_SKIP() << "only the simulator counts allocations";
  const HostDriver driver;
  const auto live = [] { return simulator_counters().live_allocations; };
  const std::int64_t before = live();
  Array<int> survivor;
  {
    TestContext context;
    survivor = Array<int>(context, 5);
    for (int size = 1; size <= 1000; ++size) Array<int>(context, size).fill(1);
    EXPECT_GT(live(), before);
    EXPECT_LT(live(), before + 300);
  }
  EXPECT_EQ(live(), before);
}

TEST(GpuMemory, HostMemoryCannotBeBorrowed) {
  const HostProgram host;
  TestContext context({.cuda = {.context = host.context}});
  std::vector<int> pageable(4);
  for (int* memory : {pageable.data(), host.pinned(4)}) {
    EXPECT_TRUE(throws<UsageError>([&] { return Array<int>::borrow(context, memory, 4); }, "it is host memory"));
  }
  EXPECT_EQ(Array<int>::borrow(context, pageable.data(), 0).size(), 0);
}

TEST(GpuMemory, BorrowingStopsAtTheEndOfAnAllocation) {
  const HostProgram host;
  TestContext context({.cuda = {.context = host.context}});
  constexpr int count = 1024;
  const auto [first, second] = std::minmax({host.on_gpu(count), host.on_gpu(count)}, std::less());
  const auto borrowing = [&, from = first](int size, std::int64_t step) {
    return [=, &context] { return Array<int>::borrow(context, from, size, step * sizeof(int)); };
  };
  EXPECT_NO_THROW(borrowing(count, 1)());
  EXPECT_NO_THROW(borrowing(2, count - 1)());
  EXPECT_TRUE(throws<UsageError>(borrowing(count + 1, 1), "past the end"));
  // This one ends in the other allocation.
  EXPECT_TRUE(throws<UsageError>(borrowing((second - first) / 64 + 1, 64), "past the end"));
}

TEST(GpuMemory, ThatOfAnotherCudaContextCannotBeBorrowed) {
  const HostProgram host;
  TestContext context;
  EXPECT_TRUE(throws<UsageError>([&] { return Array<int>::borrow(context, host.on_gpu(4), 4); }, "cuda.context"));
}

TEST(GpuMemory, ThatOfAnotherGpuCannotBeBorrowed) {
  if (HostDriver().gpu_count() < 2) GTEST_SKIP() << "it needs two cards";
  TestContext first;
  TestContext second({.cuda = {.ordinal = 1}});
  const DeviceVector<int> memory(second, {1, 2});
  EXPECT_EQ(Array<int>::borrow(second, memory.data(), 2).read(1), 2);
  EXPECT_TRUE(throws<UsageError>([&] { return Array<int>::borrow(first, memory.data(), 2); }, "another card"));
}

TEST(GpuMemory, CannotBeBorrowedByACpuContext) {
  const HostProgram host;
  Context context;
  EXPECT_TRUE(throws<UsageError>([&] { return Array<int>::borrow(context, host.on_gpu(4) + 1, 3); }, "memory of a GPU",
                                 "Device::cuda"));
  Array<int>::borrow(context, host.pinned(4), 4).fill(1);
}

}  // namespace
}  // namespace lacuna::testing
