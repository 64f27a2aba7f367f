// Pools and builders cannot grow during a launch on a GPU. The memory limit keeps their headroom small on any card.

#include <regex>

#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

class Room : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cuda); }

  /// The number in the advice "reserve(N)" of the error that the action must throw.
  template <class Action>
  static std::int64_t advice_of(const Action& action, const std::string& function) {
    try {
      action();
    } catch (const MemoryError& error) {
      std::cmatch found;
      if (std::regex_search(error.what(), found, std::regex(function + R"(\((\d+)\))"))) return std::stoll(found[1]);
      throw;
    }
    throw std::logic_error("nothing was thrown");
  }

  static constexpr int block = 512;
  static constexpr int blocks = 6000;  // 12 MiB, and the headroom is 8

  TestContext context{{.memory_limit = 64 << 20}};
  Layout<1> layout;
  Node<1> slots = layout.root().hash();
  Node<1> cells = slots.bitmasked(block);
  Field<int, 1> x = cells.place<int>("x");
  Tree<1> tree = layout.finalize(context);
};

TEST_F(Room, AKernelThatOnlyStoresRunsAgain) {
  const int count = kernel(context, "store", [&] {
    Int iterations = 0;
    parallel_for(blocks, [&](Int i) {
      x[block * i] = i + 1;
      iterations += 1;
    });
    return iterations;
  })();
  EXPECT_EQ(count, blocks);
  EXPECT_EQ(tree.active_count(cells), blocks);
  for (int i = 0; i < blocks; ++i) ASSERT_EQ(x.read(block * i), i + 1);
}

TEST_F(Room, ASweepThatRunsAgainVisitsOnlyItsFirstCells) {
  constexpr int copies = 100;
  for (int i = 0; i < blocks / copies; ++i) x.write(block * copies * i, 1);
  kernel(context, "spread", [&] {
    for_each(cells, [&](Int i) {
      activate(cells, i + 1);
      for_range(1, copies, [&](Int copy) { activate(cells, i + block * copy); });
    });
  })();
  EXPECT_EQ(tree.active_count(cells), blocks + blocks / copies);
}

TEST_F(Room, AScatterAddsEachTermOnce) {
  x.write(0, 100);
  const Array<int> runs(context, 2 * blocks);
  kernel(context, "add", [&] {
    for_each(runs, [&](Int i) {
      for (int k = 0; k < 3; ++k) x[block * (i % blocks) + k] += k + 1;
      runs[i] = runs[i] + 1;
    });
  })();
  EXPECT_EQ(runs.to_vector(), std::vector(2 * blocks, 1));
  EXPECT_EQ(tree.active_count(cells), 3 * blocks);
  for (int i = 0; i < blocks; ++i) {
    ASSERT_EQ(x.read(block * i), i == 0 ? 102 : 2);
    ASSERT_EQ(x.read(block * i + 2), 6);
  }
}

TEST_F(Room, ASweepThatAddsVisitsOnlyItsFirstCellsOnce) {
  constexpr int copies = 100;
  for (int i = 0; i < blocks / copies; ++i) x.write(block * copies * i, 1);
  kernel(context, "spread", [&] {
    for_each(cells, [&](Int i) { for_range(0, copies, [&](Int copy) { x[i + 1 + block * copy] += 1; }); });
  })();
  EXPECT_EQ(tree.active_count(cells), blocks + blocks / copies);
  for (int i = 0; i < blocks; ++i) ASSERT_EQ(x.read(block * i + 1), 1);
}

TEST_F(Room, SlotsFromFetchAddAreEachGivenOnce) {
  const Array<int> taken(context, 2 * blocks + 1);
  kernel(context, "count", [&] {
    parallel_for(2 * blocks, [&](Int i) { taken[2 * (i / 2) + fetch_add(x[block * (i / 2)], 1)] = 1; });
  })();
  std::vector expected(2 * blocks + 1, 1);
  expected.back() = 0;
  EXPECT_EQ(taken.to_vector(), expected);
  EXPECT_EQ(x.read(block * (blocks - 1)), 2);
}

TEST_F(Room, ListsGetEachItemOnce) {
  using Item = Eigen::Matrix<int, 16, 1>;
  constexpr int count = 24'000;
  Layout<2> own;
  const auto lists = own.root().hash().dynamic(4096);
  const auto items = lists.place<Item>("items");
  const Tree<2> bins = own.finalize(context);
  items.append(0, Item::Constant(count));
  const Array<int> seen(context, count + 1);
  kernel(context, "bin", [&] {
    parallel_for(count, [&](Int n) { append(items, n % blocks, Vector<int, 16>::Constant(n).eval()); });
    for_each(items, [&](Int list, Int position) { seen[items(list, position)[15]] += 1; });
  })();
  EXPECT_GT(bins.bytes_held(), 12 << 20);
  EXPECT_EQ(seen.to_vector(), std::vector(count + 1, 1));
  EXPECT_EQ(bins.length(lists, 0), count / blocks + 1);
}

TEST_F(Room, ALoopThatWaitsForItsOwnWriteEnds) {
  kernel(context, "insist", [&] {
    parallel_for(blocks, [&](Int i) { while_([&] { return x[block * i] < 2; }, [&] { x[block * i] += 1; }); });
  })();
  for (int i = 0; i < blocks; ++i) ASSERT_EQ(x.read(block * i), 2);
}

TEST_F(Room, ACheckedLoopOnNestedPoolsUpdatesAndDeactivatesOnce) {
  Layout<1> own;
  const Node<1> leaves = own.root().hash().pointer(4).bitmasked(block);
  const auto y = leaves.place<int>("y", {.background = 7});
  const Tree<1> nested = own.finalize(context);
  y.write(1, 1);
  x.write(0, 1);
  const Array<int> to = block * arange(context, blocks);
  kernel(context, "double", [&] {
    for_each(to, [&](Int n) {
      y[to[n]] = 2 * y[to[n]];
      deactivate(cells, 0);
    });
  })();
  EXPECT_EQ(tree.active_count(cells), 0);
  EXPECT_EQ(nested.active_count(leaves), blocks + 1);
  EXPECT_EQ(y.read(1), 1);
  for (int i = 0; i < blocks; ++i) ASSERT_EQ(y.read(block * i), 14);
}

TEST_F(Room, RunningAgainKeepsAnEarlierFault) {
  const Array<int> tight(context, 1);
  const auto add = kernel(context, "add", [&](Int index) {
    tight[index] = 1;
    parallel_for(blocks, [&](Int i) { x[block * i] += 1; });
  });
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { add(5); }), "index (5)"));
}

TEST_F(Room, AScatterBeyondTheMemoryLimitChangesNothing) {
  x.write(0, 100);
  const auto add = kernel(context, "add", [&] { parallel_for(8 * blocks, [&](Int i) { x[block * i] += 1; }); });
  EXPECT_TRUE(throws<MemoryError>(add, "kernel 'add'", "field 'x'", "memory limit"));
  EXPECT_EQ(tree.active_count(cells), 1);
  EXPECT_EQ(x.read(0), 100);
}

TEST_F(Room, ATapeSeesOneRunOfAScatter) {
  Layout<1> own;
  const auto u = own.root().hash().bitmasked(block / 4).place<float>("u", {.differentiable = true});
  const Tree<1> grid = own.finalize(context);
  const Array<float> mass(context, std::vector(blocks, 3.0F), {.differentiable = true});
  const Scalar<float> loss(context, {.differentiable = true});
  Tape tape(context);
  tape.record([&] {
    kernel(context, "spread", [&] { for_each(mass, [&](Int i) { u[block * i] += mass[i]; }); })();
    kernel(context, "measure", [&] { for_each(mass, [&](Int i) { loss += u[block * i] * u[block * i]; }); })();
  });
  tape.backward(loss);
  EXPECT_EQ(loss.read(), 9 * blocks);
  EXPECT_EQ(mass.grad().to_vector(), std::vector(blocks, 6.0F));
}

TEST_F(Room, WithNoMemoryToUndoALoopItRunsOnceOrSaysHowMuchToReserve) {
  const Array<int> large(context, 9 << 20);
  const auto add = kernel(context, "add", [&](Int count, Int step) {
    parallel_for(count, [&](Int i) {
      x[step * i] += 1;
      large[i] += 1;
    });
  });
  add(blocks, 0);
  EXPECT_EQ(x.read(0), blocks);
  tree.reserve(advice_of([&] { add(blocks, block); }, "Tree::reserve"));
  tree.clear();
  add(blocks, block);
  for (int i = 0; i < blocks; ++i) ASSERT_EQ(x.read(block * i), 1);
}

constexpr int rows = 240;

/// For that many rows, more entries than the headroom, from a loop whose length the compiler does not bound.
void add_many(const MatrixBuilder<float>& builder, const Int& row) {
  for_range(0, max(row, 1000), [&](Int column) { add_entry(builder, row, column, 1.0f); });
}

TEST_F(Room, AKernelThatOnlyAddsEntriesRunsAgain) {
  MatrixBuilder<float> builder(context, rows, 1000);
  kernel(context, "fill", [&] { parallel_for(rows, [&](Int row) { add_many(builder, row); }); })();
  EXPECT_EQ(builder.size(), 1000 * rows);
  EXPECT_EQ(builder.build().norm(Norm::infinity), 1000);
}

TEST_F(Room, AKernelThatAlsoUpdatesAddsAllItsEntriesAndUpdatesOnce) {
  const Array<int> runs(context, rows);
  MatrixBuilder<float> builder(context, rows, 1000);
  kernel(context, "fill", [&] {
    parallel_for(rows, [&](Int row) {
      runs[row] += 1;
      add_many(builder, row);
    });
  })();
  EXPECT_EQ(builder.size(), 1000 * rows);
  EXPECT_EQ(runs.to_vector(), std::vector(rows, 1));
}

}  // namespace
}  // namespace lacuna::testing
