#include "core/gpu/algorithms.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "core/gpu/tiles.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

using detail::GpuBuffer;
using detail::tile_items;

constexpr int sizes[] = {0, 1, 33, tile_items - 1, tile_items, tile_items + 1, 10 * tile_items + 77};
/// From here on, a thread block takes several tiles in turn.
constexpr int long_shares = detail::Shares::most * tile_items + 5000;

std::vector<std::uint64_t> random_keys(int count, int bits) {
  std::mt19937_64 engine(count + bits);
  std::vector<std::uint64_t> keys(count);
  // Every fourth repeats another, and some are the largest, which is what a tile is padded with.
  for (int index = 0; index < count; ++index) {
    const std::uint64_t fresh = index % 50 == 0 ? UINT64_MAX : engine();
    keys[index] = bits == 0 ? 0 : index % 4 == 3 ? keys[engine() % index] : fresh >> (64 - bits);
  }
  return keys;
}

class Algorithms : public ::testing::Test {
 protected:
  template <class T>
  GpuBuffer<T> on_gpu(const std::vector<T>& values) {
    return {state, values, "a test"};
  }

  template <class T>
  static std::vector<T> on_host(const GpuBuffer<T>& buffer) {
    std::vector<T> values(buffer.size());
    buffer.download(values);
    return values;
  }

  void check_scan(int count) {
    std::vector<std::int64_t> numbers;
    for (const std::int64_t key : random_keys(count + 1, 38)) numbers.push_back(key - (std::int64_t{1} << 36));
    const GpuBuffer<std::int64_t> buffer = on_gpu(numbers);
    scan_on_gpu(state, buffer.data(), count);
    std::exclusive_scan(numbers.begin(), numbers.end(), numbers.begin(), std::int64_t{0});
    EXPECT_TRUE(on_host(buffer) == numbers) << count << " numbers";
  }

  /// The buffer is longer than the count.
  void check_sort(int count, int bits) {
    SCOPED_TRACE(std::to_string(count) + " keys of " + std::to_string(bits) + " bits");
    const std::vector<std::uint64_t> keys = random_keys(count + 3, bits);
    const detail::SortedKeys sorted = sort_on_gpu(state, on_gpu(keys), count, bits);
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](auto a, auto b) { return keys[a] != keys[b] ? keys[a] < keys[b] : a < b; });
    EXPECT_TRUE(on_host(sorted.order) == order);
    EXPECT_TRUE(std::ranges::equal(on_host(sorted.keys), order, {}, {}, [&](auto index) { return keys[index]; }));
  }

  TestContext context;
  const detail::ContextState& state = *detail::Internals::of(context);
};

TEST_F(Algorithms, TheScanIsTheStandardOneAndEndsInTheTotal) {
  for (const int count : sizes) check_scan(count);
  check_scan(long_shares);
}

TEST_F(Algorithms, TheSortIsStable) {
  for (const int count : sizes) {
    for (const int bits : {0, 1, 8, 9, 21, 64}) check_sort(count, bits);
  }
}

TEST_F(Algorithms, TheSortIsStableOverMillionsOfKeys) { check_sort(long_shares, on_simulator() ? 8 : 40); }

TEST_F(Algorithms, TheSortRefusesMoreKeysThanItCanNumber) {
  EXPECT_TRUE(throws<UsageError>([&] { return sort_on_gpu(state, {}, std::int64_t{1} << 32, 8); }, "2^32"));
}

TEST_F(Algorithms, SmallInputsTakeOneLaunchEachAndNoWait) {
  if (!on_simulator()) GTEST_SKIP() << "only the simulator counts launches";
  const GpuBuffer<std::int64_t> numbers = on_gpu(std::vector<std::int64_t>(1001));
  GpuBuffer<std::uint64_t> keys = on_gpu(random_keys(1000, 60));
  const auto before = simulator_counters();
  scan_on_gpu(state, numbers.data(), 1000);
  (void)sort_on_gpu(state, std::move(keys), 1000, 60);
  EXPECT_EQ(simulator_counters().kernel_launches - before.kernel_launches, 2);
  EXPECT_EQ(simulator_counters().waits, before.waits);
}

TEST_F(Algorithms, GatherMovesRecordsOfAnySizeAndAlignment) {
  std::vector<int> words(100);
  std::iota(words.begin(), words.end(), 0);
  const GpuBuffer<int> source = on_gpu(words);
  for (const std::vector<std::uint32_t>& order : {std::vector<std::uint32_t>{}, {7, 0, 7, 19, 3}}) {
    for (const auto& [length, skipped] : {std::pair{1, 0}, {2, 0}, {2, 1}, {3, 0}, {4, 2}}) {
      std::vector<int> expected;
      for (const int record : order) {
        for (int word = 0; word < length; ++word) expected.push_back(skipped + record * length + word);
      }
      const GpuBuffer<int> target(state, std::ssize(expected), "a test");
      gather_on_gpu(state, reinterpret_cast<std::byte*>(source.data() + skipped), on_gpu(order),
                    reinterpret_cast<std::byte*>(target.data()), length * sizeof(int));
      EXPECT_EQ(on_host(target), expected);
    }
  }
}

}  // namespace
}  // namespace lacuna::testing
