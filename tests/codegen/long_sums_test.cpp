// Sums of very many `float`s at computed indices, on each path that a scatter can take.
#include <numeric>
#include <set>

#include <lacuna/runtime/trace/math.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

constexpr float term = 0.1F;

class LongSums : public ::testing::TestWithParam<int> {
 protected:
  /// Added one by one in `float`, either count of terms is off by more than 2e-3.
  static int count() { return on_simulator() ? 300'000 : 3'000'000; }

  static ::testing::AssertionResult is_sum_of(double terms, float sum) {
    const double error = sum / (terms * term) - 1;
    return std::abs(error) < 2e-4 ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << "off by " << error;
  }

  /// Every fourth iteration strays over the cells from 100 to `end`, and the others go to cell 7.
  static Int crowded(const Int& n, int end) {
    return select(n % 4 == 1, 100 + cast<int>(cast<std::uint32_t>(n) * 2654435761U % (end - 100)), 7);
  }

  template <class Body>
  void repeat(int times, const Body& body) {
    kernel(context, "add", [&] { parallel_for(times, body); })();
  }

  /// A `float` that holds this much takes no more ones.
  static constexpr float full = 1 << 24;

  /// On the CPU, a cell that is crowded from the start of the loop is rounded at most once for each thread.
  static ::testing::AssertionResult has_gained(double gain, float sum, double start = full) {
    const double error = sum - (start + gain);
    const double tolerance = std::abs(start) * (on_simulator() ? 1e-4 : GetParam() * 0x1p-24);
    return std::abs(error) <= tolerance ? ::testing::AssertionSuccess()
                                        : ::testing::AssertionFailure() << "off by " << error;
  }

  ManyThreads allowed;
  TestContext context{{.threads = GetParam()}};
};

// A large array is added to in place by a few threads, and through tiles by many.
INSTANTIATE_TEST_SUITE_P(, LongSums, ::testing::Values(1, 3, 16));

TEST_P(LongSums, FiftyMillionOnesAreAllCounted) {
  LACUNA_ONLY_ON(Device::cpu);
  const Array<float> counts(context, 8);
  repeat(50'000'000, [&](Int n) { counts[n / 60'000'000] += 1.0F; });
  EXPECT_EQ(counts.read(0), 5e7F);
}

TEST_P(LongSums, ACrowdedElementOfASmallOrALargeArrayIsAccurate) {
  for (const int size : {200, on_simulator() ? 20'000 : 8'000'000}) {
    const Array<float> sums(context, size);
    sums.write(7, 1000 * term);
    repeat(count(), [&](Int n) { sums[crowded(n, size)] += term; });
    const std::vector<float> found = sums.to_vector();
    EXPECT_TRUE(is_sum_of(1000 + 0.75 * count(), found[7])) << size;
    EXPECT_TRUE(is_sum_of(0.25 * count(), std::accumulate(found.begin() + 100, found.end(), 0.0))) << size;
  }
}

TEST_P(LongSums, AFullElementOfASmallOrALargeArrayTakesEveryTerm) {
  for (const int size : {8, 5000, on_simulator() ? 20'000 : 1'000'000}) {
    const Array<float> sums(context, size);
    for (const int times : {1000, 66'000, count()}) {
      sums.fill(full);
      repeat(times, [&](Int n) { sums[(n & 1) * (size - 1)] += 1.0F; });
      EXPECT_TRUE(has_gained(0.5 * times, sums.read(0))) << size << ' ' << times;
      EXPECT_TRUE(has_gained(0.5 * times, sums.read(size - 1))) << size << ' ' << times;
      EXPECT_EQ(sums.read(1), full);
    }
  }
}

TEST_P(LongSums, EachComponentMayStartLargeWithEitherSign) {
  const Array<Eigen::Vector3f> sums(context, on_simulator() ? 20'000 : 1'000'000);
  sums.fill({0, -4 * full, full});
  repeat(count(), [&](Int n) { sums[n % 3 * 1000] += Eigen::Vector3f(1, -1, 0x1p-6F); });
  const int each = count() / 3;
  EXPECT_EQ(sums.read(1000).x(), static_cast<float>(each));
  EXPECT_TRUE(has_gained(-each, sums.read(1000).y(), -4 * full));
  EXPECT_TRUE(has_gained(each * 0x1p-6, sums.read(1000).z()));
}

/// Each cell gets its terms in one stretch of the loop, and each is too small to survive even a warp's sum.
TEST_P(LongSums, AFullElementThatIsCrowdedOnlyLaterIsAccurate) {
  const int each = count() / 2;
  const Array<float> sums(context, on_simulator() ? 20'000 : 1'000'000);
  sums.fill(full);
  repeat(count(), [&](Int n) { sums[n / each * 100] += 0x1p-5F; });
  EXPECT_NEAR(sums.read(100), full + each * 0x1p-5, on_simulator() ? 1e-4 * full : 100);
}

/// The strays lie either close by, or so far apart that the crowded cell's tile does not stay open.
TEST_P(LongSums, AFullCellOfAFieldIsAccurate) {
  for (const int spacing : {4, 1 << 20}) {
    Layout<2> layout;
    const auto mass = layout.root().hash().dense(4).place<float>("mass");
    const Tree<2> tree = layout.finalize(context);
    mass.write({7 * spacing, 7 * spacing}, full);
    repeat(count(), [&](Int n) { mass(crowded(n, 150) * spacing, crowded(n, 150) * spacing) += 1.0F; });
    EXPECT_NEAR(mass.read({7 * spacing, 7 * spacing}), full + 0.75 * count(), 1e-4 * full) << spacing;
  }
}

/// On a GPU, other threads go on adding while the first one drains.
TEST_P(LongSums, AFullElementIsAccurateUnderAtomics) {
  const Array<float> x(context, 200);
  x.fill(1);
  x.write(7, full);
  repeat(count(), [&](Int n) { x[crowded(n, 200)] += x[n % 2]; });
  EXPECT_NEAR(x.read(7), full + 0.75 * count(), (on_simulator() ? 2e-4 : 1e-6) * full);
}

TEST_P(LongSums, EachComponentInEitherStorageIsAccurate) {
  for (const Storage storage : {Storage::interleaved, Storage::separate}) {
    const Array<Eigen::Vector2f, 2> sums(context, {3, 200}, {.storage = storage});
    repeat(count(), [&](Int n) { sums(2, crowded(n, 200)) += Eigen::Vector2f(term, -2 * term); });
    EXPECT_TRUE(is_sum_of(0.75 * count(), sums.read({2, 7}).x()));
    EXPECT_TRUE(is_sum_of(-1.5 * count(), sums.read({2, 7}).y()));
  }
}

TEST_P(LongSums, AFewIterationsWithLongInnerLoopsAreAccurate) {
  const Array<float> sums(context, 200);
  repeat(20, [&](Int ray) { for_range(0, count() / 20, [&](Int n) { sums[crowded(n + ray, 200)] += term; }); });
  EXPECT_TRUE(is_sum_of(0.75 * count(), sums.read(7)));
}

/// The strays lie either close by, or so far apart that no directory of tiles can cover them.
TEST_P(LongSums, AFieldKeepsItsMassAndActivatesNoOtherCells) {
  for (const int spacing : {4, 1 << 20}) {
    Layout<2> layout;
    const auto cells = layout.root().hash().bitmasked(4);
    const auto mass = cells.place<float>("mass");
    const Tree<2> tree = layout.finalize(context);
    repeat(count(), [&](Int n) {
      const Int place = crowded(n, 150) * spacing - 1;
      mass(place, place) += term;
      mass(place + 1, place) += term;
      mass(place, place + 1) += term;
    });
    EXPECT_TRUE(is_sum_of(0.75 * count(), mass.read({7 * spacing, 7 * spacing - 1}))) << spacing;
    std::set<std::uint32_t> strays;
    for (int n = 1; n < count(); n += 4) strays.insert(n * 2654435761U % 50);
    EXPECT_EQ(tree.active_count(cells), 3 * (std::ssize(strays) + 1)) << spacing;
  }
}

TEST_P(LongSums, AFieldIsAccurateUnderLongInnerLoops) {
  Layout<1> layout;
  const auto mass = layout.root().hash().dense(8).place<float>("mass");
  const Tree<1> tree = layout.finalize(context);
  repeat(20, [&](Int ray) {
    for_range(0, count() / 20, [&](Int n) {
      const Int place = crowded(n + ray, 110);
      for (int offset = 0; offset < 3; ++offset) mass[place + offset] += term;
    });
  });
  EXPECT_TRUE(is_sum_of(0.75 * count(), mass.read(9)));
}

/// This loop needs atomics on the CPU too.
TEST_P(LongSums, ALoopMayLoadTheElementsThatItDoesNotAddTo) {
  const Array<float> x(context, 200);
  x.write(0, term);
  x.write(1, term);
  repeat(count(), [&](Int n) { x[crowded(n, 200)] += x[n % 2]; });
  EXPECT_TRUE(is_sum_of(0.75 * count(), x.read(7)));
}

TEST_P(LongSums, AnIterationSeesItsOwnAddition) {
  constexpr int size = 70'000;
  const Array<float> x(context, std::vector(size, 2.0F));
  const Array<float> seen(context, size);
  repeat(size, [&](Int n) {
    const Int place = n * 11 % size;
    x[place] += 1.0F;
    seen[n] = x[place];
  });
  EXPECT_EQ(seen.to_vector(), std::vector(size, 3.0F));
}

TEST_P(LongSums, AFaultLosesNoSum) {
  const Array<float> sums(context, 150);
  EXPECT_THROW((repeat(count(), [&](Int n) { sums[crowded(n, 200)] += term; }), context.synchronize()), KernelError);
  EXPECT_TRUE(is_sum_of(0.75 * count(), sums.read(7)));
}

TEST_P(LongSums, ADeterministicContextRepeatsItsBits) {
  const auto sums_on = [](int threads) {
    TestContext own({.threads = threads, .deterministic = true});
    const Array<float> sums(own, 110);
    kernel(own, "add", [&] {
      parallel_for(on_simulator() ? 70'000 : 1'000'000,
                   [&](Int n) { sums[crowded(n, 110)] += 1 / cast<float>(n + 1); });
    })();
    return sums.to_vector();
  };
  EXPECT_EQ(sums_on(GetParam()), sums_on(2));
}

}  // namespace
}  // namespace lacuna::testing
