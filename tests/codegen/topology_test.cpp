// Hash nodes, lists and activity, from kernels.
#include <cmath>

#include <lacuna/runtime/trace/topology.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Topology);

TEST_P(Topology, AHashHoldsCellsThatAreFarApart) {
  Layout<1> layout;
  const auto blocks = layout.root().hash();
  const auto x = blocks.dense(4).place<int>("x");
  const Tree<1> tree = layout.finalize(context);
  const Scalar<Eigen::Vector2i> visits_and_sum(context);
  run([&] {
    parallel_for(3, [&](Int n) { x[(n - 1) * 1'000'000'000] = 1 << n; });
    for_each(x, [&](Int i) { visits_and_sum += Vector<int, 2>(1, x[i]); });
  });
  EXPECT_EQ(tree.active_count(blocks), 3);
  EXPECT_THAT(visits_and_sum.read(), ElementsAre(12, 7));
  EXPECT_TRUE(tree.is_active(blocks, -250'000'000));
}

TEST_P(Topology, AHashReachesBothEndsOfTheInts) {
  Layout<2> layout;
  const auto x = layout.root().hash().bitmasked({8, 3}).place<int>("x");
  const Tree<2> tree = layout.finalize(context);
  run([&] { x(INT_MIN, -1) = 1; });
  x.write({INT_MAX, INT_MAX - 2}, 2);
  EXPECT_EQ(x.read({INT_MIN, -1}), 1);
  EXPECT_EQ(value_of<int>([&] { return x(INT_MAX, INT_MAX - 2); }), 2);
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { x(0, INT_MAX) = 3; }); }, "[-2147483646, 2147483646)"));
}

TEST_P(Topology, AHashGrowsWhileThreadsFillIt) {
  constexpr int count = 60'000;
  Layout<2> layout;
  const auto blocks = layout.root().hash();
  const auto x = blocks.dense(2).place<int>("x");
  const Tree<2> tree = layout.finalize(context);
  const Array<int> found(context, count);
  const auto cell = [](const Int& n) { return Index<2>(n % 300 * 64, n / 300 * -1024); };
  run([&] {
    parallel_for(2 * count, [&](Int n) { x[cell(n % count)] += 1; });
    for_each(found, [&](Int n) { found[n] = x[cell(n)]; });
  });
  EXPECT_EQ(tree.active_count(blocks), count);
  EXPECT_THAT(found.to_vector(), Each(2));
}

TEST_P(Topology, AParticleAtNaNActivatesNothingInAHash) {
  Layout<1> layout;
  const auto cells = layout.root().hash().bitmasked(8);
  const auto mass = cells.place<float>("mass");
  const Tree<1> tree = layout.finalize(context);
  const auto x = array_of<float>({1.5f, NAN, 1e30f, 2.5f});
  const auto scatter = [&] {
    for_each(x, [&](Int n) {
      Int base = 0;
      if_(n >= 0, [&] { base = floor_to_int(x[n]); });
      for (const int step : {-1, 0, 1}) mass[base + step] += 1.0f;
    });
  };
  EXPECT_TRUE(throws<KernelError>([&] { run(scatter); }, "NaN"));
  EXPECT_EQ(tree.active_count(cells), 4);
  EXPECT_EQ(mass.read(1), 2);
}

TEST_P(Topology, AFullListIsAnErrorAndKeepsWhatItHas) {
  Layout<1> layout;
  const auto list = layout.root().dynamic(6);
  const auto items = list.place<int>("items");
  const Tree<1> tree = layout.finalize(context);
  const auto overfill = [&] { run([&] { for_range(0, 9, [&](Int n) { append(items, 10 + n); }); }); };
  EXPECT_TRUE(throws<KernelError>(overfill, "'items'", "is full, with 6 cells"));
  EXPECT_TRUE(throws<UsageError>([&] { items.append({}, 0); }, "'items'", "is full, with 6 cells"));
  EXPECT_EQ(tree.length(list, {}), 6);
  for (int n = 0; n < 7; ++n) EXPECT_EQ(items.read(n), n < 6 ? 10 + n : 0);
}

TEST_P(Topology, ListsCanBeClearedAndRefilled) {
  Layout<2> layout;
  const auto lists = layout.root().dense({4, 1}).dynamic(7);
  const auto items = lists.place<int>("items");
  const Tree<2> tree = layout.finalize(context);
  const Array<int> lengths(context, 4);
  for (int round = 0; round < 20; ++round) {
    run([&] {
      parallel_for(4, [&](Int i) { clear_list(lists, i); });
      parallel_for(4, [&](Int i) {
        for_range(0, i + 1, [&](Int n) { append(items, i, n); });
        lengths[i] = length(lists, i);
      });
    });
    ASSERT_THAT(lengths.to_vector(), ElementsAre(1, 2, 3, 4));
    ASSERT_EQ(tree.active_count(lists), 10);
  }
}

TEST_P(Topology, ThreadsAppendToListsInAnUnboundedGrid) {
  constexpr int count = 100'000;
  Layout<2> layout;
  const auto lists = layout.root().hash().bitmasked({4, 1}).dynamic(1 << 20);
  const auto id = lists.place<int>("id");
  const auto twice = lists.place<std::int64_t>("twice");
  const Tree<2> tree = layout.finalize(context);
  const Array<int> seen(context, count);
  run([&] {
    for_each(seen, [&](Int n) { twice(n % 10 - 5, append(id, n % 10 - 5, n)) = 2 * n; });
    for_each(id, [&](Index<2> p) { seen[id[p]] += cast<int>(twice[p] == 2 * id[p] && id[p] % 10 - 5 == p[0]); });
  });
  EXPECT_THAT(seen.to_vector(), Each(1));
  EXPECT_EQ(tree.length(lists, -5), count / 10);
  // A tree on a GPU keeps headroom.
  if (context.device() == Device::cpu) {
    EXPECT_LT(tree.bytes_held(), 4 << 20);
  }
}

TEST_P(Topology, WritingPastTheEndLengthensAList) {
  Layout<1> layout;
  const auto list = layout.root().dynamic(100);
  const auto items = list.place<int>("items");
  const Tree<1> tree = layout.finalize(context);
  const auto position_after_gap = [&] {
    items[40] = 1;
    return append(items, 2);
  };
  EXPECT_EQ(value_of<int>(position_after_gap), 41);
  EXPECT_EQ(tree.active_count(list), 2);
}

TEST_P(Topology, BlocksCanBeVisitedAndDropped) {
  Layout<2> layout({.origin = {-24, 0}});
  const auto blocks = layout.root().pointer(8);
  const auto cells = blocks.bitmasked({6, 4});
  const auto u = cells.place<int>("u");
  const Tree<2> tree = layout.finalize(context);
  u.write({-7, 5}, 1);
  u.write({-12, 4}, 2);
  u.write({6, 0}, 0);
  run([&] {
    for_each(blocks, [&](Index<2> block) {
      if_(u[convert_index(blocks, cells, block)] == 0, [&] { deactivate(blocks, block); });
    });
  });
  EXPECT_EQ(tree.active_count(blocks), 1);
  EXPECT_EQ(convert_index(cells, blocks, {-7, 5}), (Coordinates<2>{-2, 1}));
  EXPECT_EQ(value_of<Eigen::Vector2i>([&] { return convert_index(cells, blocks, Index<2>(-25, -1)); }),
            Eigen::Vector2i(-5, -1));
  EXPECT_TRUE(value_of<bool>([&] { return is_active(blocks, Index<2>(-2, 1)) && !is_active(cells, Index<2>(-8, 5)); }));
}

TEST_P(Topology, AConvertedIndexDoesNotWrapAround) {
  Layout<1> layout;
  const auto blocks = layout.root().hash();
  const auto cells = blocks.dense(8);
  const Tree<1> tree = layout.finalize(context);
  const auto first_cell = [&](int block) {
    return value_of<int>([&] { return convert_index(blocks, cells, Index<1>(Int(block)))[0]; });
  };
  EXPECT_EQ(first_cell(-(1 << 28)), INT_MIN);
  EXPECT_TRUE(throws<KernelError>([&] { first_cell(1 << 29); }, "too large"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)convert_index(blocks, cells, 1 << 29); }, "does not fit"));
}

TEST_P(Topology, OutermostStatementsSeeADeactivationAtOnce) {
  Layout<1> layout;
  const auto x = layout.root().pointer(4).bitmasked(4).place<int>("x");
  const Tree<1> tree = layout.finalize(context);
  const auto write_drop_add = [&] {
    x[5] = 5;
    deactivate(x.node(), 5);
    const Bool was_active = is_active(x.node(), 5);
    x[5] += 1;
    return 10 * was_active + x[5];
  };
  EXPECT_EQ(value_of<int>(write_drop_add), 1);
}

TEST_P(Topology, TheLaterOfTwoDeactivationsDecidesTheConstant) {
  Layout<1> layout;
  const auto cells = layout.root().pointer(4).bitmasked(4);
  const auto x = cells.place<int>("x", {.background = 1, .interior = -1});
  const Tree<1> tree = layout.finalize(context);
  for (int i = 0; i < 16; ++i) x.write(i, 7);
  run([&] {
    parallel_for(16, [&](Int i) {
      for_range(0, 2, [&](Int turn) {
        if_((i + turn) % 2 == 0, [&] { deactivate(cells, i, Inactive::interior); });
        if_((i + turn) % 2 == 1, [&] { deactivate(cells, i); });
      });
    });
  });
  for (int i = 0; i < 16; ++i) EXPECT_EQ(x.read(i), i % 2 == 0 ? 1 : -1) << i;
}

TEST_P(Topology, RemovalsInRunsAndAloneLeaveExactlyTheOtherCells) {
  constexpr int reach = 21;
  const auto goes = [](auto i, auto j) { return (i * i + j * j < 150) | ((3 * i + 7 * j) % 5 == 0); };
  for (const Inactive fill : {Inactive::background, Inactive::interior}) {
    Layout<2> layout;
    const auto cells = layout.root().hash().pointer(2).bitmasked({3, 5});
    const auto u = cells.place<float>("u", {.background = 3, .interior = -3});
    const Tree<2> tree = layout.finalize(context);
    // The rows from 0 on were never active.
    run([&] { parallel_for(Box<2>{{-reach, -reach}, {0, reach}}, [&](Int i, Int j) { u(i, j) = 1; }); });
    run([&] {
      parallel_for(Box<2>{{-reach, -reach}, {reach, reach}},
                   [&](Index<2> p) { if_(goes(p[0], p[1]), [&] { deactivate(cells, p, fill); }); });
    });
    std::int64_t left = 0;
    for (int i = -reach; i < reach; ++i) {
      for (int j = -reach; j < reach; ++j) {
        const float constant = goes(i, j) && fill == Inactive::interior ? -3 : 3;
        const bool stays = i < 0 && !goes(i, j);
        left += stays ? 1 : 0;
        ASSERT_EQ(u.read({i, j}), stays ? 1 : constant) << i << ", " << j;
      }
    }
    EXPECT_EQ(tree.active_count(cells), left);
  }
}

TEST(TopologyMisuse, IsRefused) {
  TestContext context;
  Layout<2> layout;
  const auto rows = layout.root().dense({4, 1});
  const auto lists = rows.dynamic(8);
  const auto items = lists.place<int>("items");
  const auto cells = layout.root().bitmasked(8);
  const auto u = cells.place<int>("u");
  EXPECT_TRUE(throws<UsageError>([&] { (void)rows.hash(); }, "only the root"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)lists.dense(1); }, "cannot have children"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)cells.dynamic(8); }, "last axis"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)rows.dynamic(0); }, "capacity"));
  const Tree<2> tree = layout.finalize(context);

  const auto refused = [&](auto body, const char* phrase) {
    return throws<UsageError>([&] { kernel(context, "bad", [&] { for_each(u, body); })(); }, phrase);
  };
  EXPECT_TRUE(refused([&](Int i, Int) { append(u, i, 1); }, "not a dynamic node"));
  EXPECT_TRUE(refused([&](Int i, Int) { append(items, i, length(lists, i + 1)); }, "another iteration"));
  EXPECT_TRUE(refused([&](Int i, Int j) { u(i + 1, j) = is_active(cells, Index<2>(i - 1, j)); }, "another iteration"));
  const auto drop_then_write = [&](Index<2> p) {
    deactivate(cells, p);
    u[p] = 1;
  };
  EXPECT_TRUE(refused(drop_then_write, "after deactivate"));
}

}  // namespace
}  // namespace lacuna::testing
