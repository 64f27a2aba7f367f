// The unchecked interior of a row, and its hand-over to checked code at borders and faults.
#include <numeric>

#include <lacuna/runtime/trace/atomics.hpp>
#include <lacuna/runtime/trace/math.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

/// Gives the column to read for cell (i, j) of a row of n.
using Column = std::function<Int(Int i, Int j, Int n)>;

class Interior : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cpu); }

  /// The results for rows of many lengths, each followed by whether the kernel faulted.
  static std::vector<int> results(Execution execution, const Column& column, bool adds) {
    TestContext context({.execution = execution, .self_checks = {.guard_pages = true, .assertions = true}});
    const auto step = kernel(context, "step", [&](const Array<int, 2>& in, const Array<int, 2>& out) {
      for_each(out, [&](Int i, Int j) {
        const Int value = in(i, column(i, j, in.extent(1)));
        adds ? (void)(out(i, j) += value) : (void)(out(i, j) = value);
      });
    });
    std::vector<int> all;
    for (const int length : {1, 7, 8, 9, 33, 64, 127, 200}) {
      std::vector<int> numbers(3 * length);
      std::iota(numbers.begin(), numbers.end(), 1);
      const auto in = Array<int, 2>::borrow(context, numbers.data(), {3, length}).clone();
      const Array<int, 2> out = in.clone();
      bool has_faulted = false;
      try {
        step(in, out);
      } catch (const KernelError&) {
        has_faulted = true;
      }
      std::ranges::copy(out.to_vector(), std::back_inserter(all));
      all.push_back(has_faulted ? 1 : 0);
    }
    return all;
  }

  static void expect_as_interpreted(const Column& column) {
    for (const bool adds : {false, true})
      EXPECT_EQ(results(Execution::simd, column, adds), results(Execution::interpreter, column, adds)) << adds;
  }
};

TEST_F(Interior, EndsAtAClampedBorder) {
  expect_as_interpreted([](Int, Int j, Int n) { return clamp(j + 2, 0, n - 1); });
  expect_as_interpreted([](Int i, Int j, Int n) { return max(min(n - 1, 2 * j - 5 * i), 0); });
}

TEST_F(Interior, EndsWithEachPeriod) {
  expect_as_interpreted([](Int, Int j, Int n) { return (j + n - 3) % n; });
  expect_as_interpreted([](Int i, Int j, Int n) { return ((70 * i - j) % n + n) % n; });
  expect_as_interpreted([](Int i, Int j, Int) { return ((j - 9 * i) & 63) + ((j - 11) >> 6); });
  expect_as_interpreted([](Int i, Int j, Int n) { return (j & (n - 1)) / 2 + (j + i) / n; });
}

TEST_F(Interior, EndsWhereAComparisonChangesItsAnswer) {
  expect_as_interpreted([](Int, Int j, Int n) { return select(j == 0, n - 1, j - 1); });
  expect_as_interpreted([](Int, Int j, Int n) { return select(j + 3 < n, j + 3, 2 * n - j - 4); });
  expect_as_interpreted(
      [](Int i, Int j, Int n) { return select(n / 2 <= j, i, 0) + select(j != 40, 0, 5) + select(17 < j, 1, 0); });
}

TEST_F(Interior, ReadsASlowIndexAsARow) {
  expect_as_interpreted([](Int i, Int j, Int) { return (j + i) / 2; });
  expect_as_interpreted([](Int, Int j, Int) { return (j - 2) / 3; });
  expect_as_interpreted([](Int, Int j, Int) { return (j + 1) >> 2; });
}

TEST_F(Interior, CoversTheCounterOfALoopThatBreaks) {
  const auto search = [](Execution execution, int depth) {
    TestContext context({.execution = execution, .self_checks = {.guard_pages = true, .assertions = true}});
    std::vector<int> numbers(20 * 75);
    for (int n = 0; n < std::ssize(numbers); ++n) numbers[n] = n * n % 13 + 1;
    const auto table = Array<int, 2>::borrow(context, numbers.data(), {20, 75}).clone();
    const Array<int> sums(context, 75);
    kernel(context, "search", [&] {
      for_each(sums, [&](Int j) {
        Int sum = 0;
        for_range(1, depth, [&](Int i) {
          sum += i * table(i, j);
          if_(sum > 3 * j, [&] { break_(); });
        });
        sums[j] = sum;
      });
    })();
    return sums.to_vector();
  };
  // The last depth is out of range, but no lane gets that far.
  for (const int depth : {4, 20, 1000})
    EXPECT_EQ(search(Execution::simd, depth), search(Execution::interpreter, depth)) << depth;
}

TEST_F(Interior, LeavesFaultsToCheckedCode) {
  expect_as_interpreted([](Int, Int j, Int) { return j + 1; });
  expect_as_interpreted([](Int i, Int j, Int) { return j - 20 * i; });
  expect_as_interpreted([](Int, Int j, Int) { return j * j % 101; });
  expect_as_interpreted([](Int, Int j, Int) { return j + 2'147'483'600; });
}

TEST_F(Interior, CoversTheCountersOfInnerLoops) {
  const auto blur = [](Execution execution, int radius, bool clamps) {
    TestContext context({.execution = execution, .self_checks = {.guard_pages = true, .assertions = true}});
    std::vector<int> numbers(150);
    std::iota(numbers.begin(), numbers.end(), 1);
    const Array<int> in(context, numbers), out(context, 150);
    kernel(context, "blur", [&](Int reach) {
      for_each(out, [&](Int i) {
        Int sum = 0;
        for_range(-reach, reach + 1,
                  [&](Int k) { sum += k * in[clamps ? clamp(i + 2 * k, 0, 149) : (i - k + 150) % 150]; });
        out[i] = sum;
      });
    })(radius);
    return out.to_vector();
  };
  for (const bool clamps : {false, true})
    EXPECT_EQ(blur(Execution::simd, 5, clamps), blur(Execution::interpreter, 5, clamps));
}

TEST_F(Interior, AGangThatLeavesHasChangedNothing) {
  TestContext context;
  std::vector<int> targets(100);
  std::iota(targets.begin(), targets.end(), 0);
  targets[43] = 100;
  const Array<int> to(context, targets), visits(context, 100), sums(context, 100);
  const auto step = kernel(context, "step", [&] {
    for_each(to, [&](Int n) {
      sums[n / 2] += 1;
      visits[n] += 1;
      sums[to[n]] += 10;
    });
  });
  EXPECT_TRUE(throws<KernelError>(step, "(100)"));
  EXPECT_EQ(visits.to_vector(), std::vector<int>(100, 1));
  for (int n = 0; n < 100; ++n) EXPECT_EQ(sums.read(n), (n < 50 ? 2 : 0) + (n == 43 ? 0 : 10)) << n;
}

TEST_F(Interior, ASumHasTheSameBitsWithGangsOfAnyWidth) {
  TestContext context;
  for (const int count : {5, 100, 1003, 70'001}) {
    std::vector<float> numbers(count);
    for (int n = 0; n < count; ++n) numbers[n] = std::sin(0.7F * n) * 1000;
    const Array<float> x(context, numbers);
    const Array<int> zeros(context, count);
    const auto sum_of = [&](auto term) {
      return kernel(context, "sum", [&] {
        Float sum = 0.0F;
        for_each(x, [&](Int n) { sum += term(n); });
        return sum;
      })();
    };
    // The second is a gather, which takes no wide gangs.
    EXPECT_EQ(sum_of([&](Int n) -> Float { return x[n]; }), sum_of([&](Int n) -> Float { return x[n + zeros[n]]; }))
        << count;
  }
}

TEST_F(Interior, StoresThatBypassTheCacheReachEveryCellAndNoOther) {
  TestContext context;
  constexpr int count = 4'300'003;
  const Array<double> out(context, count);
  kernel(context, "number", [&] { parallel_for(2, count - 2, [&](Int n) { out[n + 1] = cast<double>(n + 1); }); })();
  std::vector<double> expected(count);
  std::iota(expected.begin() + 3, expected.end() - 1, 3);
  EXPECT_TRUE(out.to_vector() == expected);
}

TEST_F(Interior, ALoopAlongEachLanesRowMakesEveryTrip) {
  TestContext context({.self_checks = {.guard_pages = true, .assertions = true}});
  std::vector<int> numbers(41 * 11);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto table = Array<int, 2>::borrow(context, numbers.data(), {41, 11}).clone();
  const Array<int> sums(context, 41);
  const auto add = kernel(context, "add", [&](Int begin, Int end) {
    for_each(sums, [&](Int i) {
      Int sum = 0;
      for_range(begin, end, [&](Int j) { sum = 2 * sum + table(i, j); });
      sums[i] = sum;
    });
  });
  for (const auto& [begin, end] : {std::pair(0, 11), {3, 11}, {2, 4}, {9, 1}}) {
    add(begin, end);
    for (int i = 0; i < 41; ++i) {
      int expected = 0;
      for (int j = begin; j < end; ++j) expected = 2 * expected + 11 * i + j;
      ASSERT_EQ(sums.read(i), expected) << begin << ' ' << end;
    }
  }
}

TEST_F(Interior, AxesAreMergedOnlyIfTheArraysHaveOneShape) {
  TestContext context({.self_checks = {.guard_pages = true, .assertions = true}});
  const auto add = kernel(context, "add", [](const Array<int, 3>& in, const Array<int, 3>& out) {
    for_each(out, [&](Index<3> p) { out[p] += in[p]; });
  });
  std::vector<int> numbers(7 * 6 * 5);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto in = Array<int, 3>::borrow(context, numbers.data(), {7, 6, 5});
  for (const auto& [rows, columns] : {std::pair(6, 5), {6, 3}, {4, 5}}) {
    const Array<int, 3> out(context, {7, rows, columns});
    add(in, out);
    for (int n = 0; const int found : out.to_vector()) {
      ASSERT_EQ(found, (n / columns / rows * 6 + n / columns % rows) * 5 + n % columns) << rows << ' ' << columns;
      ++n;
    }
  }
  // As many elements, in another shape.
  EXPECT_TRUE(throws<KernelError>([&] { add(in, Array<int, 3>(context, {7, 5, 6})); }, ", 5)"));
}

TEST_F(Interior, BytesOfPixelsMoveAsWholeRows) {
  using Pixel = Eigen::Vector<std::uint8_t, 3>;
  TestContext context({.self_checks = {.guard_pages = true, .assertions = true}});
  for (const int count : {5, 64, 203}) {
    std::vector<Pixel> pixels(count);
    for (int n = 0; n < count; ++n) pixels[n] = Eigen::Vector3i(n, 255 - n, 7).cast<std::uint8_t>();
    const Array<Pixel> in(context, pixels), out(context, count);
    kernel(context, "swap", [&] { for_each(in, [&](Int n) { out[n] = Vector<std::uint8_t, 3>(in[n]).reverse(); }); })();
    for (Pixel& pixel : pixels) pixel.reverseInPlace();
    EXPECT_EQ(out.to_vector(), pixels) << count;
  }
}

TEST_F(Interior, ArithmeticOnBytesIsThatOfInts) {
  const auto mix = [](Execution execution) {
    TestContext context({.execution = execution});
    std::vector<std::uint8_t> bytes(256);
    std::iota(bytes.begin(), bytes.end(), 0);
    const Array<std::uint8_t> in(context, bytes);
    const Array<int, 2> out(context, {256, 256});
    kernel(context, "mix", [&] {
      for_each(out, [&](Int i, Int j) {
        const Int a = in[i], b = in[j];
        out(i, j) = ((77 * a + 179 * b) >> 7) + abs(a - 2 * b) / 3 +
                    select(a - b < -9, (a ^ b) + 255, min(a * b, 300)) + ((b - a) >> 2) * (a - 128);
      });
    })();
    return out.to_vector();
  };
  EXPECT_EQ(mix(Execution::simd), mix(Execution::interpreter));
}

TEST_F(Interior, LanesThatShareACounterGetWhatTheyWouldInTurn) {
  TestContext context({.deterministic = true});
  const Array<int> next(context, 1), starts(context, 101);
  kernel(context, "reserve",
         [&] { for_each(starts, [&](Int n) { if_(n % 3 != 0, [&] { starts[n] = fetch_add(next[0], n); }); }); })();
  int expected = 0;
  for (int n = 0; n < 101; ++n) EXPECT_EQ(starts.read(n), n % 3 == 0 ? 0 : std::exchange(expected, expected + n));
  EXPECT_EQ(next.read(0), expected);
}

}  // namespace
}  // namespace lacuna::testing
