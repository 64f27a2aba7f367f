#include <numeric>
#include <random>

#include "tests/numerics/arrays/fixture.hpp"

namespace lacuna::testing {
namespace {

class SortingByKey : public WholeArrays {
 protected:
  /// Keys of any size and sign, each of which comes about twice.
  template <class Key>
  void expect_order_of_a_comparison_sort(int count) {
    std::mt19937_64 random(count);
    std::vector<Key> choices(count / 2 + 1);
    for (Key& key : choices) key = static_cast<Key>(static_cast<std::int64_t>(random()) >> random() % 64);
    std::vector<Key> keys(count);
    for (Key& key : keys) key = choices[random() % choices.size()];
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int index) { return std::pair(keys[index], index); });
    EXPECT_EQ(order_by_key(of(keys)).to_vector(), order);
  }
};

TEST_F(SortingByKey, KeysOfEveryTypeAreSortedStably) {
  for (const int count : {0, 1, 300, 5000}) {
    expect_order_of_a_comparison_sort<std::int8_t>(count);
    expect_order_of_a_comparison_sort<std::uint16_t>(count);
    expect_order_of_a_comparison_sort<int>(count);
    expect_order_of_a_comparison_sort<std::int64_t>(count);
    expect_order_of_a_comparison_sort<std::uint64_t>(count);
    expect_order_of_a_comparison_sort<float>(count);
    expect_order_of_a_comparison_sort<double>(count);
  }
}

TEST_F(SortingByKey, ZerosAreEqualAndNanComesLast) {
  const Array<float> keys = of<float>({NAN, 0.0F, -INFINITY, -NAN, -0.0F, INFINITY, -1e-42F});
  EXPECT_THAT(order_by_key(keys).to_vector(), ElementsAre(2, 6, 1, 4, 5, 0, 3));
}

TEST_F(SortingByKey, ValuesMoveWithTheirKeysEvenInViews) {
  const Array<int> pairs = of<int>({3, 30, 1, 10, 3, 31, -2, 20});
  sort_by_key(pairs.slice(Axis(0), 0, 8, 2), pairs.slice(Axis(0), 1, 8, 2));
  EXPECT_THAT(pairs.to_vector(), ElementsAre(-2, 20, 1, 10, 3, 30, 3, 31));
  EXPECT_TRUE(
      throws<UsageError>([&] { sort_by_key(pairs, Array<int>(context, 3, {.name = "few"})); }, "sort", "'few'"));
  EXPECT_TRUE(
      throws<UsageError>([&] { sort_by_key(pairs.slice(Axis(0), 0, 7), pairs.slice(Axis(0), 1, 8)); }, "overlap"));
  EXPECT_EQ(pairs.read(1), 20);
}

TEST_F(SortingByKey, PartitionKeepsTheOrderOfBothGroups) {
  const Array<int> x = of<int>({5, 2, 7, 4, 1});
  EXPECT_EQ(partition(x % 2 == 0, x), 2);
  EXPECT_THAT(x.to_vector(), ElementsAre(2, 4, 5, 7, 1));
  EXPECT_EQ(partition(x > 9, x), 0);
  EXPECT_THAT(x.to_vector(), ElementsAre(2, 4, 5, 7, 1));
  EXPECT_TRUE(throws<UsageError>([&] { partition(of<bool>({true}), x); }, "cannot partition"));
}

}  // namespace
}  // namespace lacuna::testing
