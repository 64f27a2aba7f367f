// What goes wrong while a kernel runs.
#include <cmath>

#include <lacuna/runtime/trace/topology.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Faults);

TEST_P(Faults, AnIndexOutsideAnArrayIsNamedAndSkipped) {
  const Array<int> x(context, 4, {.name = "x"});
  const auto overrun = [&] { run([&] { parallel_for(5, [&](Int i) { x[i] = i + 1; }); }); };
  EXPECT_TRUE(throws<KernelError>(overrun, "kernel 'test' (fault_test.cpp:", "index (4)", "'x'"));
  EXPECT_THAT(x.to_vector(), ElementsAre(1, 2, 3, 4));
  EXPECT_TRUE(throws<KernelError>([&] { value_of<int>([&] { return x[-1]; }); }, "index (-1)"));
  EXPECT_EQ(value_of<int>([&] { return x[3]; }), 4);
}

TEST_P(Faults, EachAxisOfAnArrayIsChecked) {
  const Array<int, 2> x(context, {4, 4});
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { x(0, 4) = 1; }); }, "index (0, 4)"));
}

TEST_P(Faults, AWideIndexDoesNotWrapIntoRange) {
  const Array<int> x(context, 4);
  const auto far = array_of<std::int64_t>({std::int64_t{1} << 32});
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { x[far[0]] = 1; }); }, "too large"));
  EXPECT_EQ(x.read(0), 0);
}

TEST_P(Faults, AWriteOutsideTheLayoutIsNamed) {
  Layout<2> layout;
  const auto u = layout.root().pointer(2).dense(4).place<int>("u", {.background = 9});
  const Tree<2> tree = layout.finalize(context);
  const auto overrun = [&] { run([&] { parallel_for(9, [&](Int j) { u(1, j) = j; }); }); };
  EXPECT_TRUE(throws<KernelError>(overrun, "field 'u'", "(1, 8)", "[0, 8) x [0, 8)"));
  EXPECT_EQ(u.read({1, 7}), 7);
  EXPECT_EQ(value_of<int>([&] { return u(1, 8); }), 9);
}

TEST_P(Faults, AParticleAtNaNWritesNothing) {
  Layout<1> layout({.origin = -32});
  const auto cells = layout.root().pointer(8).bitmasked(8);
  const auto mass = cells.place<float>("mass");
  const Tree<1> tree = layout.finalize(context);
  const auto x = array_of<float>({1.5f, NAN, 1e30f, -INFINITY});
  const auto scatter = [&] {
    for_each(x, [&](Int n) {
      for (const int step : {-1, 0, 1}) mass[floor_to_int(x[n]) + step] += 1.0f;
    });
  };
  EXPECT_TRUE(throws<KernelError>([&] { run(scatter); }, "NaN"));
  EXPECT_EQ(tree.active_count(cells), 3);
}

TEST_P(Faults, DividingByZeroIsAFaultOnlyWhereItRuns) {
  const auto x = array_of<int>({2, 0, 4});
  const Array<int> y(context, 3);
  run([&] { for_each(x, [&](Int i) { if_(x[i] != 0, [&] { y[i] = 8 / x[i]; }); }); });
  EXPECT_THAT(y.to_vector(), ElementsAre(4, 0, 2));
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { for_each(x, [&](Int i) { y[i] = 8 % x[i]; }); }); }, "by zero"));
}

TEST_P(Faults, ASearchThatRunsOffAnArrayEnds) {
  const Array<int> zeros(context, 10);
  const auto search = [&] {
    Int i = 0;
    while_([&] { return zeros[i] == 0; }, [&] { ++i; });
    return i;
  };
  EXPECT_TRUE(throws<KernelError>([&] { value_of<int>(search); }, "index (10)"));
}

TEST_P(Faults, TheMemoryLimitLeavesTheContextUsable) {
  TestContext small({.memory_limit = 2 << 20, .execution = GetParam()});
  Layout<1> layout;
  const auto x = layout.root().pointer(32).pointer(32).dense(4096).place<int>("x");
  Tree<1> tree = layout.finalize(small);
  const auto touch =
      kernel(small, "touch", [&](Int count) { parallel_for(count, [&](Int i) { x[4096 * i] = i + 1; }); });
  EXPECT_TRUE(throws<MemoryError>([&] { touch(1024); }, "kernel 'touch'", "limit"));
  int kept = 0;
  for (int i = 0; i < 1024; ++i) {
    ASSERT_THAT(x.read(4096 * i), ::testing::AnyOf(0, i + 1));
    kept += x.read(4096 * i) != 0;
  }
  EXPECT_GT(kept, 0);
  tree.clear();
  touch(3);
  EXPECT_EQ(x.read(8192), 3);
  EXPECT_EQ(x.read(4096 * 1023), 0);
}

TEST_P(Faults, WhereverMemoryRunsOutTheKernelIsNamedOnce) {
  constexpr std::int64_t limit = 64 << 20;
  TestContext small({.memory_limit = limit, .execution = GetParam()});
  Layout<1> layout;
  const auto cells = layout.root().pointer(64).bitmasked(64);
  const auto x = cells.place<int>("x");
  const Tree<1> tree = layout.finalize(small);
  const auto fill = kernel(small, "fill", [&] { parallel_for(4096, [&](Int i) { x[i] = 1; }); });
  const auto empty = kernel(small, "empty", [&] { for_each(x, [&](Int i) { deactivate(cells, i); }); });
  int failures = 0;
  for (std::int64_t room = 0; room < limit / 2; room = 2 * room + 16) {
    fill();
    small.synchronize();
    const Array<std::uint8_t> ballast(small, limit - small.statistics().bytes_held - room);
    try {
      empty();
      small.synchronize();
    } catch (const MemoryError& error) {
      ++failures;
      EXPECT_THAT(error.what(), ::testing::StartsWith("kernel 'empty'"));
      EXPECT_THAT(error.what() + 1, ::testing::Not(::testing::HasSubstr("kernel '")));
    }
  }
  EXPECT_GT(failures, 3);
}

}  // namespace
}  // namespace lacuna::testing
