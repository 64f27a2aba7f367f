#include <map>

#include <lacuna/runtime/trace/topology.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"
#include "tests/support/random_layout.hpp"

namespace lacuna::testing {
namespace {

using Bases = std::vector<Eigen::Vector3i>;

LACUNA_FOR_EVERY_EXECUTION(Scatter);

template <class Visit>
void for_each_offset(Visit visit) {
  for (int index = 0; index < 27; ++index)
    visit(Eigen::Vector3i(index / 9 - 1, index / 3 % 3 - 1, index % 3 - 1), index + 1.0f);
}

struct ScatterGrid {
  explicit ScatterGrid(Context& context) : context(context), tree(layout.finalize(context)) {}

  auto splat(float scale) {
    return kernel(context, "splat", [this, scale](const Array<Eigen::Vector3i>& bases) {
      for_each(bases, [&](Int n) {
        const Index<3> base = bases[n];
        for_each_offset([&](const Eigen::Vector3i& offset, float weight) {
          mass[base + offset] += weight * scale;
          momentum[base + offset] += weight * cast<float>(base);
        });
      });
    });
  }

  Context& context;
  Layout<3> layout;
  Node<3> cells = layout.root().hash().bitmasked({4, 5, 8});
  Field<float, 3> mass = cells.place<float>("mass");
  Field<Eigen::Vector3f, 3> momentum = cells.place<Eigen::Vector3f>("momentum");
  Tree<3> tree;
};

Bases random_bases(int count, int reach) {
  Dice dice(1);
  Bases bases(count);
  for (Eigen::Vector3i& base : bases) base = base.unaryExpr([&](int) { return dice.between(-reach, reach); });
  return bases;
}

/// The weights are small integers, so the sums are exact in any order.
void expect_exact_sums(Context& context, const Bases& bases) {
  ScatterGrid grid(context);
  grid.splat(1)(Array<Eigen::Vector3i>(context, bases));
  std::map<std::array<int, 3>, std::array<float, 2>> expected;
  for (const Eigen::Vector3i& base : bases) {
    for_each_offset([&](const Eigen::Vector3i& offset, float weight) {
      auto& [mass, last_momentum] = expected[Coordinates<3>(base + offset)];
      mass += weight;
      last_momentum += weight * base.z();
    });
  }
  EXPECT_EQ(grid.tree.active_count(grid.cells), std::ssize(expected));
  for (const auto& [cell, sums] : expected) {
    ASSERT_EQ(grid.mass.read(cell), sums[0]);
    ASSERT_EQ(grid.momentum.read(cell).z(), sums[1]);
  }
}

TEST_P(Scatter, IsExactForAnyOrderOfParticles) {
  Bases bases = random_bases(2000, 12);
  expect_exact_sums(context, bases);
  std::ranges::sort(bases, {}, [](const Eigen::Vector3i& base) -> std::array<int, 3> { return Coordinates<3>(base); });
  expect_exact_sums(context, bases);
  expect_exact_sums(context, random_bases(300, 1000));
}

TEST_P(Scatter, KeepsWhatFallsInsideTheLayoutAndReportsTheRest) {
  Layout<1> layout({.origin = -4});
  const auto x = layout.root().dense(10).place<int>("x");
  const Tree<1> tree = layout.finalize(context);
  const auto spread = kernel(context, "spread", [&](Int base) {
    parallel_for(base, base + 2, [&](Int i) {
      for (const int step : {0, 1, 2}) x[i + step] += 1;
    });
  });
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { spread(3); }), "field 'x' at (6)", "[-4, 6)"));
  spread(-4);
  for (int i = -4; i < 6; ++i) EXPECT_EQ(x.read(i), (std::array{1, 2, 2, 1, 0, 0, 0, 1, 2, 2}[i + 4])) << i;
}

TEST_P(Scatter, IsExactFarFromTheOrigin) {
  Bases bases = random_bases(400, 5);
  for (int index = 0; index < 400; ++index) bases[index].x() += std::array{0, 1 << 22, -(1 << 22), 1 << 30}[index % 4];
  expect_exact_sums(context, bases);
}

TEST_P(Scatter, ActivatesACellWhoseTermsCancel) {
  Layout<2> layout;
  const auto cells = layout.root().pointer(8).bitmasked(8);
  const auto x = cells.place<double>("x");
  const Tree<2> tree = layout.finalize(context);
  run([&] {
    parallel_for(2, [&](Int n) {
      const Int base = 3 + n / 2;
      for (const int step : {0, 1, 2}) x(base + step, base - step) += 2.0 * n - 1;
    });
  });
  EXPECT_EQ(tree.active_cells(cells), (std::vector<Coordinates<2>>{{3, 3}, {4, 2}, {5, 1}}));
}

TEST_P(Scatter, CanComeFromASweep) {
  Layout<2> layout;
  const auto cells = layout.root().pointer(10).bitmasked(4);
  const auto source = cells.place<int>("source");
  const auto sums = cells.place<std::int64_t>("sums");
  const Tree<2> tree = layout.finalize(context);
  for (int i = 1; i < 39; ++i) source.write({i, i}, i);
  run([&] {
    for_each(source, [&](Int i, Int j) {
      for (const int step : {-1, 0, 1}) {
        sums(i + step, j) += cast<std::int64_t>(source(i, j)) << 32;
        sums(i, j + step) += 1;
      }
    });
  });
  EXPECT_EQ(tree.active_count(cells), 38 + 2 * 39);
  for (std::int64_t i = 1; i < 38; ++i) {
    const auto at = static_cast<int>(i);
    EXPECT_EQ(sums.read({at, at}), (i << 32) + 1);
    EXPECT_EQ(sums.read({at + 1, at}), (i << 32) + 1);
  }
}

TEST(TiledScatter, UsesNoAtomicInTheLoop) {
  LACUNA_ONLY_ON(Device::cpu);
  TestContext context;
  ScatterGrid grid(context);
  const std::string code = grid.splat(1).listing(Listing::ir, Array<Eigen::Vector3i>(context, 1));
  EXPECT_THAT(code,
              ::testing::AllOf(::testing::HasSubstr("accumulate"), ::testing::Not(::testing::HasSubstr("update"))));
}

TEST(TiledScatter, StartsCleanAfterRunningOutOfMemory) {
  TestContext context({.threads = 2, .memory_limit = 12 << 20});  // each thread has tiles of its own
  {
    ScatterGrid grid(context);
    const Array<Eigen::Vector3i> far_apart(context, random_bases(20'000, 100'000));
    EXPECT_TRUE(throws<MemoryError>([&] { grid.splat(1)(far_apart); }, "kernel 'splat'"));
  }
  expect_exact_sums(context, random_bases(500, 12));
}

TEST(TiledScatter, WithNoRoomForItsTilesNamesItsKernelAndHoldsNothing) {
  if (on_cuda()) GTEST_SKIP() << "a GPU scatters with atomics";
  TestContext context({.memory_limit = 1 << 20});
  ScatterGrid grid(context);
  grid.mass.write({0, 0, 0}, 1);
  const auto spread = kernel(context, "spread", [&] {
    for_each(grid.cells, [&](const Index<3>& cell) {
      const Index<3> base = 2 * cell;
      for_each_offset([&](const Eigen::Vector3i& offset, float weight) {
        grid.momentum[base + offset] += weight * cast<float>(base);
      });
    });
  });
  kernel(context, "list the blocks",
         [&] { for_each(grid.cells, [&](const Index<3>& cell) { grid.mass[cell] = 2; }); })();
  const Array<std::uint8_t> ballast(context,
                                    static_cast<int>((1 << 20) - context.statistics().bytes_held - (64 << 10)));
  const std::int64_t held = context.statistics().bytes_held;
  EXPECT_TRUE(throws<MemoryError>(spread, "kernel 'spread': a scatter needs"));
  EXPECT_EQ(context.statistics().bytes_held, held);
}

/// Sums that round, and the order of a list. One thread of a GPU is slow, and a few blocks of them would show a race.
std::vector<float> deterministic_run(int threads) {
  TestContext context({.threads = threads, .deterministic = true});
  ScatterGrid grid(context);
  grid.splat(0.1f)(Array<Eigen::Vector3i>(context, random_bases(on_cuda() ? 2000 : 50'000, 9)));
  Layout<1> layout;
  const auto order = layout.root().dynamic(300'000).place<float>("order");
  const Tree<1> tree = layout.finalize(context);
  const Array<float> result(context, 1000);
  kernel(context, "mix", [&] {
    parallel_for(on_cuda() ? 10'000 : 300'000, [&](Int n) { append(order, cast<float>(n)); });
    for_each(order, [&](Int n) { result[n % 1000] += sin(order[n] - n / 2) * grid.mass(n % 7, n % 5, n % 9); });
  })();
  return result.to_vector();
}

TEST(Determinism, TheOptionFixesScattersAndLists) { EXPECT_EQ(deterministic_run(1), deterministic_run(0)); }

}  // namespace
}  // namespace lacuna::testing
