#include <numeric>

#include <lacuna/runtime/trace/atomics.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(Atomics);

template <class T>
std::vector<T> sorted(std::vector<T> values) {
  std::ranges::sort(values);
  return values;
}

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST_P(Atomics, FetchAddGivesEveryIterationItsOwnSlot) {
  const int size = on_simulator() || GetParam() == Execution::interpreter ? 1001 : 100'001;
  Layout<1> layout;
  const auto in_field = layout.root().pointer(4).bitmasked(4).place<int>("count");
  const Tree<1> tree = layout.finalize(context);
  const Scalar<int> in_scalar(context);
  const Array<int> slots(context, size);
  run([&] { for_each(slots, [&](Int n) { slots[n] = fetch_add(in_scalar.value(), 1); }); });
  EXPECT_EQ(sorted(slots.to_vector()), first_numbers(size));
  run([&] { for_each(slots, [&](Int n) { slots[n] = 3 * -fetch_sub(in_field[n % 3 * 5], 1) + n % 3; }); });
  EXPECT_EQ(sorted(slots.to_vector()), first_numbers(size));
  EXPECT_EQ(tree.active_count(in_field.node()), 3);
}

TEST_P(Atomics, EachFetchGivesTheOldValueAndLeavesTheNew) {
  const auto x = array_of<std::int16_t>({12, 12, 12, 12, 12, 12, 12, 12});
  const auto y = array_of<float>({1.5f, 1.5f, 1.5f});
  const int old = value_of<int>([&] {
    return fetch_min(x[0], -3) + fetch_max(x[1], 40) + fetch_and(x[2], 6) + fetch_or(x[3], 3) + fetch_xor(x[4], 5) +
           exchange(x[5], 7) + compare_exchange(x[6], 12, 1) + compare_exchange(x[7], 11, 1);
  });
  EXPECT_EQ(old, 8 * 12);
  EXPECT_THAT(x.to_vector(), ::testing::ElementsAre(-3, 40, 4, 15, 9, 7, 1, 12));
  EXPECT_EQ(value_of<float>([&] { return fetch_add(y[0], 1) + fetch_max(y[1], 2) + compare_exchange(y[2], 1.5f, -1); }),
            4.5f);
  EXPECT_THAT(y.to_vector(), ::testing::ElementsAre(2.5f, 2, -1));
}

TEST_P(Atomics, CompareExchangeInALoopLosesNothing) {
  const int size = on_simulator() ? 100 : 5000;
  const Array<int> totals(context, 2);
  run([&] {
    parallel_for(size, [&](Int n) {
      Int expected = totals[n % 2];
      Bool is_done = false;
      while_([&] { return !is_done; },
             [&] {
               const Int found = compare_exchange(totals[n % 2], expected, expected + 3);
               is_done = found == expected;
               expected = found;
             });
    });
  });
  EXPECT_THAT(totals.to_vector(), ::testing::Each(3 * size / 2));
}

TEST_P(Atomics, EveryCompoundAssignmentIsAtomic) {
  const auto bits = array_of<int>({0, 0, -1, -1, 0, 0});
  const auto x = array_of<std::int64_t>({1, std::int64_t{1} << 60, 1, std::int64_t{1} << 60, 1000});
  const auto y = array_of<Eigen::Vector2f>({{1, -3}});
  run([&] {
    parallel_for(64, [&](Int i) {
      bits[i / 32] |= 1 << (i % 32);
      bits[2 + i / 32] &= ~(1 << (i % 32));
      bits[4 + i / 32] ^= 3 << (i % 32);
    });
    parallel_for(20, [&](Int) {
      x[0] *= 3;
      x[1] /= 2;
      x[2] <<= 2;
      x[3] >>= 1;
      x[4] %= 7;
      y[0] *= 2;
    });
  });
  EXPECT_THAT(bits.to_vector(), ::testing::ElementsAre(-1, -1, 0, 0, 1, 1));
  EXPECT_THAT(x.to_vector(), ::testing::ElementsAre(3'486'784'401, 1LL << 40, 1LL << 40, 1LL << 40, 6));
  EXPECT_EQ(y.read(0), Eigen::Vector2f(1 << 20, -3 << 20));
}

TEST_P(Atomics, CompoundAssignmentsComputeInTheTypeThatCppWould) {
  const auto narrow = array_of<std::int8_t>({100});
  const auto real = array_of<float>({9});
  const Array<int> to(context, 1);
  run([&] { for_each(to, [&](Int n) { narrow[to[n]] /= 257, real[to[n]] *= 0.1; }); });
  EXPECT_EQ(narrow.read(0), 0);
  EXPECT_EQ(real.read(0), static_cast<float>(9 * 0.1));
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { narrow[0] /= to[0]; }); }, "divided by zero"));
}

TEST_P(Atomics, AFetchOutsideItsArrayIsAFault) {
  const Array<int> x(context, 3);
  EXPECT_TRUE(
      throws<KernelError>([&] { run([&] { parallel_for(4, [&](Int i) { (void)fetch_add(x[i], 1); }); }); }, "(3)"));
  EXPECT_THAT(x.to_vector(), ::testing::Each(1));
}

}  // namespace
}  // namespace lacuna::testing
