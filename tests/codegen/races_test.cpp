// Loops whose indices prove nothing give the serial result, or a fault.
#include "tests/codegen/every_execution.hpp"
#include "tests/support/random_layout.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(Races);

std::vector<int> multiples(int count, int step = 1, int modulus = INT_MAX) {
  std::vector<int> numbers(count);
  for (int index = 0; index < count; ++index) numbers[index] = static_cast<int>(std::int64_t{index} * step % modulus);
  return numbers;
}

TEST_P(Races, AnUpdateThroughAPermutationWorksUntilOneIndexRepeats) {
  const int size = on_simulator() || GetParam() == Execution::interpreter ? 1000 : 100'000;
  const Array<int> x(context, multiples(size), {.name = "x"});
  const Array<int> to = array_of(multiples(size, 7, size));
  const auto twice = [&] { run([&] { for_each(to, [&](Int n) { x[to[n]] = 2 * x[to[n]]; }); }); };
  twice();
  twice();
  EXPECT_EQ(x.to_vector(), multiples(size, 4));

  // In the next lane, the next gang, and another thread's work.
  for (const int repeat : {1, 8, size - 1}) {
    const int before = to.read(repeat);
    to.write(repeat, 0);
    EXPECT_TRUE(throws<KernelError>(twice, "races_test.cpp:", "array 'x'", "at (0)", "fetch_add")) << repeat;
    to.write(repeat, before);
    x.assign(multiples(size));
    twice();
    EXPECT_EQ(x.to_vector(), multiples(size, 2));
  }
}

TEST_P(Races, CountsAndMaximaWrittenAsALoadAndAStoreAreFaults) {
  const Array<int> bin(context, 1000);
  const Array<int> h(context, 4);
  const auto is_fault = [&](auto body) {
    return throws<KernelError>([&] { run([&] { for_each(bin, body); }); }, "another iteration");
  };
  EXPECT_TRUE(is_fault([&](Int i) { h[bin[i]] = h[bin[i]] + 1; }));
  EXPECT_TRUE(is_fault([&](Int i) { h[bin[i]] = max(h[bin[i]], i); }));
  EXPECT_TRUE(is_fault([&](Int i) { if_(h[bin[i]] < 5000 + i, [&] { h[bin[i]] = 5000 + i; }); }));
  const Array<int> slot(context, 1000);
  EXPECT_TRUE(is_fault([&](Int i) { slot[i] = h[bin[i]], h[bin[i]] += 1; }));
}

TEST_P(Races, SlotsFromOneCountAreAFaultOnOneThreadToo) {
  TestContext serial({.threads = 1, .execution = GetParam()});
  const Array<int> slot(serial, on_simulator() ? 1000 : 100'000);
  const Array<int> cell(serial, slot.size());
  const Array<int> count(serial, 1);
  const auto bin = kernel(serial, "bin", [&] {
    for_each(slot, [&](Int n) {
      slot[n] = count[cell[n]];
      count[cell[n]] += 1;
    });
  });
  EXPECT_TRUE(throws<KernelError>(awaited(serial, bin), "fetch_add"));
}

TEST_P(Races, AChainWithAStrideIsRefused) {
  const Array<int> x(context, 202);
  const auto chain = [&] { run([&] { parallel_for(100, [&](Int i) { x[2 * i + 2] = x[2 * i] + 1; }); }); };
  EXPECT_TRUE(throws<Error>(chain, "another iteration"));
}

TEST_P(Races, AShortLoopOverALongArrayIsCheckedToo) {
  const Array<int> x(context, 10'000);
  const Array<int> to = array_of<int>({9999, 5, 77});
  const auto count = [&] { run([&] { for_each(to, [&](Int n) { x[to[n]] = x[to[n]] + 1; }); }); };
  count();
  count();
  EXPECT_EQ(x.read(77), 2);
  to.write(0, 77);
  EXPECT_TRUE(throws<KernelError>(count, "at (77)"));
}

TEST_P(Races, ARedBlackSweepNeedsNoOption) {
  const Array<int> x = array_of(multiples(21));
  const auto relax = [&](int period) {
    run([&] { parallel_for(1, 20, [&](Int i) { if_(i % period != 0, [&] { x[i] = x[i - 1] + x[i + 1]; }); }); });
  };
  relax(2);
  EXPECT_EQ(x.read(6), 6);
  EXPECT_EQ(x.read(7), 14);
  EXPECT_TRUE(throws<KernelError>([&] { relax(3); }, "another iteration"));
}

TEST_P(Races, FieldsAreCheckedAtComputedCells) {
  Layout<2> layout;
  const auto u = layout.root().hash().bitmasked(4).place<int>("u", {.background = 1});
  const Tree<2> tree = layout.finalize(context);
  const auto triple = [&](int distinct) {
    run([&] {
      parallel_for(50, [&](Int n) {
        const Index<2> p(n % distinct - 20, 1000);
        u[p] = 3 * u[p];
      });
    });
  };
  triple(50);
  EXPECT_EQ(u.read({-20, 1000}), 3);
  EXPECT_TRUE(throws<KernelError>([&] { triple(49); }, "field 'u'", "at (-20, 1000)"));
}

TEST_P(Races, ACapturedStepOfAHistoryBecomesAParameter) {
  const Array<int, 2> x(context, {41, 20});
  const auto step = [&](int from, int to) {
    run([&] { parallel_for(1, 20, [&](Int i) { x(to, i) = x(from, i - 1) + 1; }); });
  };
  for (int t = 0; t < 40; ++t) step(t, t + 1);
  EXPECT_EQ(x.read({40, 19}), 19);
  EXPECT_LE(context.statistics().kernels_compiled, 4);
  EXPECT_TRUE(throws<KernelError>([&] { step(30, 30); }, "another iteration"));
}

/// Each iteration loads from some elements and stores to others. The host finds out whether two of them meet.
TEST_P(Races, RandomIndicesFaultExactlyWhenIterationsMeet) {
  constexpr int iterations = 11;
  int faults = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const int size = dice.pick({300, 600, 3000});
    std::vector<int> indices(4 * iterations);
    for (int& index : indices) index = dice.below(size);
    indices[1] = indices[2];  // within one iteration, anything goes
    bool meet = false;
    for (int load = 0; load < std::ssize(indices); ++load) {
      for (int store = 0; store < std::ssize(indices); ++store)
        meet |= load % 4 < 2 && store % 4 >= 2 && load / 4 != store / 4 && indices[load] == indices[store];
    }
    const Array<int> x(context, size);
    const Array<int> at = array_of(indices);
    const auto body = [&](Int n) {
      Int sum = 0;
      for_range(0, 2, [&](Int k) { sum += x[at[4 * n + k]]; });
      x[at[4 * n + 2]] = sum;
      x[at[4 * n + 3]] = sum;
    };
    const auto launch = [&] { run([&] { parallel_for(iterations, body); }); };
    EXPECT_EQ(static_cast<bool>(throws<KernelError>(launch, "another iteration")), meet) << "seed " << seed;
    faults += meet ? 1 : 0;
  }
  EXPECT_THAT(faults, ::testing::AllOf(::testing::Gt(10), ::testing::Lt(50)));
}

}  // namespace
}  // namespace lacuna::testing
