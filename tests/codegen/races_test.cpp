// Loops whose indices prove nothing give the serial result, or a fault.
#include <thread>

#include <lacuna/lacuna.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/random_layout.hpp"

namespace lacuna::testing {
struct Hit {
  int ray;
  double distance;
};
}  // namespace lacuna::testing
LACUNA_STRUCT(lacuna::testing::Hit, ray, distance);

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

TEST_P(Races, AFieldKeepsItsNotesFromLaunchToLaunch) {
  Layout<1> layout;
  const auto u = layout.root().pointer(64).dense(64).place<int>("u");
  const Tree<1> tree = layout.finalize(context);
  const Array<int> to = array_of(multiples(1000, 7, 4000));
  const auto count = [&] { run([&] { for_each(to, [&](Int n) { u[to[n]] = u[to[n]] + 1; }); }); };
  for (int round = 1; round <= 3; ++round) {
    u.fill(0);
    count();
    count();
    EXPECT_EQ(u.read(7), 2);
    to.write(999, 7);
    EXPECT_TRUE(throws<KernelError>(count, "field 'u'", "at (7)"));
    to.write(999, 999 * 7 % 4000);
  }
}

TEST_P(Races, ThreadsMayCheckLoopsOnOneArrayTogether) {
  const Array<int> x(context, 200);
  const auto count =
      kernel(context, "count", [&](Array<int> to) { for_each(to, [&](Int n) { x[to[n]] = x[to[n]] + 1; }); });
  const auto repeat = [&](int first) {
    std::vector<int> own = multiples(100, 2);
    for (int& index : own) index += first;
    const Array<int> to = array_of(own);
    for (int round = 0; round < 20; ++round) count(to);
  };
  x.fill(0);
  std::thread other(repeat, 1);
  repeat(0);
  other.join();
  EXPECT_EQ(x.to_vector(), std::vector(200, 20));
}

TEST_P(Races, AskingAboutACellThatAnotherIterationActivatesIsAFault) {
  Layout<1> layout({.origin = -64});
  const auto cells = layout.root().pointer(16).bitmasked(8);
  const auto u = cells.place<int>("u");
  Tree<1> tree = layout.finalize(context);
  const Array<int> to = array_of<int>({-3, -2, 40, 9});
  const Scalar<int> fresh(context);
  const auto count_fresh = [&] {
    fresh.write(0);
    run([&] {
      for_each(to, [&](Int n) {
        fresh += select(is_active(cells, to[n]), 0, 1);
        u[to[n]] += 1;
      });
    });
    return fresh.read();
  };
  EXPECT_EQ(count_fresh(), 4);
  to.write(3, -3);
  EXPECT_EQ(count_fresh(), 0) << "writing an active cell changes no answer";
  tree.clear();
  EXPECT_TRUE(throws<KernelError>(count_fresh, "field 'u'", "at (-3)", "another iteration"));
}

TEST_P(Races, AWriteActivatesItsWholeBlock) {
  Layout<1> layout;
  const auto blocks = layout.root().hash();
  const auto u = blocks.dense(4).place<int>("u");
  Tree<1> tree = layout.finalize(context);
  const Array<int> answers(context, 2);
  const auto ask_and_write = [&](const Node<1>& node, int asked, int written) {
    tree.clear();
    const Array<int> at = array_of<int>({asked, written});
    const auto body = [&](Int n) { if_(n == 0, [&] { answers[n] = is_active(node, at[n]); }, [&] { u[at[n]] = 1; }); };
    return static_cast<bool>(throws<KernelError>([&] { run([&] { for_each(at, body); }); }, "another iteration"));
  };
  EXPECT_TRUE(ask_and_write(u.node(), -4, -1));
  EXPECT_FALSE(ask_and_write(u.node(), -1, 0));
  EXPECT_TRUE(ask_and_write(blocks, -2, -5));
  EXPECT_FALSE(ask_and_write(blocks, -2, -4));
}

TEST_P(Races, AnElementThatManyIterationsStoreToIsOneOfTheirValues) {
  using Wide = Eigen::Matrix<int, 12, 1>;
  const int count = on_simulator() || GetParam() == Execution::interpreter ? 600 : 200'000;
  const Array<int> to = array_of(multiples(count, 1, 3));
  const Array<Wide> x(context, 3, {.storage = Storage::separate});
  const Array<Hit> hits(context, 3);
  const Scalar<Wide> last(context);
  Layout<1> layout;
  const auto u = layout.root().hash().bitmasked(4).place<Wide>("u");
  const Tree<1> tree = layout.finalize(context);
  for (int round = 1; round <= 4; ++round) {
    const Array<int> shift = array_of<int>({3 * round * count});
    run([&] {
      for_each(to, [&](Int n) {
        const Int mine = n + shift[0];
        const Vector<int, 12> value = Vector<int, 12>::Constant(mine);
        x[to[n]] = value, u[to[n]] = value, last.value() = value;
        hits[to[n]] = Struct<Hit>{mine, mine};
      });
    });
    const auto is_whole = [&](const Wide& value) {
      return value == Wide::Constant(value[0]) && value[0] >= shift.read(0);
    };
    EXPECT_TRUE(is_whole(last.read()));
    for (int place = 0; place < 3; ++place) {
      EXPECT_TRUE(is_whole(x.read(place)) && is_whole(u.read(place)));
      EXPECT_EQ(x.read(place)[0] % 3, place);
      EXPECT_EQ(hits.read(place).distance, hits.read(place).ray);
      EXPECT_GE(hits.read(place).ray, shift.read(0));
    }
  }
}

TEST_P(Races, StoresThatABranchMayKeepApartAreCheckedAsTheyRun) {
  const Array<int> x(context, 8);
  const auto fill_pairs = [&](int mask) {
    run([&] { parallel_for(0, 6, [&](Int i) { if_((i & mask) == 0, [&] { x[i] = 1, x[i + 2] = 2; }); }); });
  };
  fill_pairs(2);
  EXPECT_EQ(x.to_vector(), (std::vector{1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_TRUE(throws<KernelError>([&] { fill_pairs(4); }, "another iteration"));

  const Array<int, 2> square(context, {3, 3});
  run([&] { for_each(square, [&](Int i, Int j) { if_(i < j, [&] { square(i, j) = 1, square(j, i) = 2; }); }); });
  EXPECT_EQ(square.to_vector(), (std::vector{0, 1, 1, 2, 0, 1, 2, 2, 0}));
}

TEST_P(Races, ADepthTestKeepsTheNearestVector) {
  const Array<int> pixel(context, 100);
  const Array<int> depth = array_of<int>({1000});
  const Array<Eigen::Vector2i> colour(context, 1);
  run([&] {
    for_each(pixel, [&](Int n) {
      if_(fetch_min(depth[pixel[n]], 100 - n) > 100 - n, [&] { colour[pixel[n]] = Vector<int, 2>(n, -n); });
    });
  });
  EXPECT_EQ(colour.read(0), Eigen::Vector2i(99, -99));
}

TEST_P(Races, ADepthTestKeepsTheNumberOfTheNearestAndOnlyThenRunsInOrder) {
  if (GetParam() == Execution::interpreter) GTEST_SKIP() << "the interpreter always runs in order";
  const Array<int> pixel(context, 100);
  const Array<int> other(context, 100);
  const Array<Eigen::Vector2i> pairs(context, 1);
  const Array<int> count(context, 1);
  const auto runs_in_order = [&](const std::string& name, const auto& on_winning) {
    const Array<int> depth = array_of<int>({1000});
    kernel(context, name, [&] {
      for_each(pixel, [&](Int n) { if_(fetch_min(depth[pixel[n]], 100 - n) > 100 - n, [&] { on_winning(n); }); });
    })();
    return profile_loops(context, name).at(0).find("in order") != std::string::npos;
  };
  EXPECT_TRUE(runs_in_order("number", [&](Int n) { other[pixel[n]] = n; }));
  EXPECT_EQ(other.read(0), 99);
  EXPECT_TRUE(runs_in_order("component", [&](Int n) { pairs[pixel[n]].y() = n; }));
  EXPECT_EQ(pairs.read(0).y(), 99);
  EXPECT_FALSE(runs_in_order("flag", [&](Int n) { other[pixel[n]] = 1; }));
  EXPECT_FALSE(runs_in_order("own", [&](Int n) { other[n] = n; }));
  EXPECT_FALSE(runs_in_order("queue", [&](Int n) { other[fetch_add(count[0], 1)] = n; }));
}

TEST_P(Races, IterationsMayStoreDifferentMembersOfOneElement) {
  const Array<int> to = array_of<int>({1, 1});
  const Array<Hit> hits(context, 2);
  run([&] {
    for_each(to, [&](Int n) { if_(n == 0, [&] { hits[to[n]].ray = n + 3; }, [&] { hits[to[n]].distance = n; }); });
  });
  EXPECT_EQ(hits.read(1).ray, 3);
  EXPECT_EQ(hits.read(1).distance, 1);
}

TEST_P(Races, IndicesThatMeetByWrappingAroundAreAFault) {
  if (GetParam() == Execution::interpreter) GTEST_SKIP() << "the interpreter relies on no proof";
  Layout<1> layout;
  const auto u = layout.root().hash().bitmasked(4).place<int>("u");
  const Tree<1> tree = layout.finalize(context);
  const Array<int> x(context, 8);
  const auto in_field =
      kernel(context, "field", [&](Int count) { parallel_for(count, [&](Int i) { u[i << 30] = u[i << 30] + 1; }); });
  in_field(2);
  EXPECT_EQ(u.read(1 << 30), 1);
  EXPECT_TRUE(throws<KernelError>([&] { in_field(5), context.synchronize(); }, "field 'u'", "wrapped around"));
  const auto every_fourth = [&](int count) {
    run([&] { parallel_for(count, [&](Int i) { if_(i % 4 == 0, [&] { x[i << 30] += 1; }); }); });
  };
  every_fourth(4);
  EXPECT_EQ(x.read(0), 1);
  EXPECT_TRUE(throws<KernelError>([&] { every_fourth(5); }, "wrapped around"));

  // An odd factor keeps all indices apart.
  run([&] { parallel_for(100, [&](Int i) { u[i * 73856093] = u[i * 73856093] + i; }); });
  EXPECT_EQ(u.read(static_cast<int>(99 * 73856093U)), 99);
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
