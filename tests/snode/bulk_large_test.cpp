// Bulk operations on grids that are large enough to be shared between threads, beside a dense array.
#include <gtest/gtest.h>

#include "tests/snode/model.hpp"
#include "tests/support/device.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

constexpr int side = 72;
constexpr int low = -24;
constexpr int volume = side * side * side;
const Box<3> everything{{low, low, low}, {low + side, low + side, low + side}};

using Values = std::vector<int>;  // 0 for an inactive cell
using Build = Node<3> (*)(const Node<3>&);

constexpr Build layouts[] = {
    [](const Node<3>& root) { return root.pointer(3).pointer(3).bitmasked(8); },
    [](const Node<3>& root) { return root.hash().bitmasked({3, 2, 5}); },
    [](const Node<3>& root) { return root.bitmasked(side); },
};

struct Grid {
  Grid(Context& context, Build build) : cells(build(layout.root())), tree(layout.finalize(context)) {}

  [[nodiscard]] Values read() const {
    Values values(volume, -1);
    field.read_box(everything, values);
    return values;
  }

  Layout<3> layout{{.origin = everything.begin}};
  Node<3> cells;
  Field<int, 3> field = cells.place<int>("f");
  Tree<3> tree;
};

/// A thick shell, clear of the border.
Values shell() {
  Values values(volume);
  for (int index = 0; index < volume; ++index) {
    const auto square = [](int coordinate) { return (coordinate - side / 2) * (coordinate - side / 2); };
    const int distance = square(index / side / side) + square(index / side % side) + square(index % side);
    values[index] = distance > 20 * 20 && distance < 33 * 33 ? 1 : 0;
  }
  return values;
}

/// 1 where at least `needed` of a cell and its six neighbours are set.
Values where_at_least(int needed, const Values& values) {
  constexpr int plane = side * side;
  Values result(volume);
  for (int index = plane; index < volume - plane; ++index) {
    const int* at = &values[index];
    result[index] = at[0] + at[-1] + at[1] + at[-side] + at[side] + at[-plane] + at[plane] >= needed ? 1 : 0;
  }
  return result;
}

class BulkLarge : public ::testing::TestWithParam<int> {
 protected:
  ManyThreads many_;
  TestContext context_{{.threads = GetParam()}};
};

TEST_P(BulkLarge, TopologyAgreesWithADenseArray) {
  const Values start = shell();
  const Values grown = where_at_least(1, start);
  const Values shrunk = where_at_least(7, start);
  std::vector<Coordinates<3>> list;
  for (int index = 0; index < volume; ++index) {
    if (start[index] != 0) list.emplace_back(low + index / side / side, low + index / side % side, low + index % side);
  }
  for (int choice = 0; choice < 3; ++choice) {
    Grid grid(context_, layouts[choice]);
    Grid other(context_, layouts[(choice + 1) % 3]);
    grid.field.write_cells(list, Values(list.size(), 1));
    other.field.assign(grid.field);
    EXPECT_TRUE(other.read() == start);
    grid.tree.dilate(grid.cells);
    EXPECT_TRUE(grid.read() == start);
    grid.field.fill(1);
    EXPECT_TRUE(grid.read() == grown);
    other.tree.erode(other.cells);
    EXPECT_TRUE(other.read() == shrunk);
    grid.tree.intersect(grid.cells, other.cells);
    grid.tree.prune();
    EXPECT_TRUE(grid.read() == shrunk);
    EXPECT_EQ(grid.tree.active_count(grid.cells), std::ranges::count(shrunk, 1));
  }
}

TEST_P(BulkLarge, ABoxComesBackAndTheLaterOfTwoWritesStays) {
  Values numbers(volume);
  std::iota(numbers.begin(), numbers.end(), 0);
  Dice dice(1);
  std::vector<Coordinates<3>> list(50000);
  Values expected = numbers;
  for (int entry = 0; entry < std::ssize(list); ++entry) {
    const int index = dice.below(20000);
    list[entry] = {low + index / side / side, low + index / side % side, low + index % side};
    expected[index] = entry;
  }
  for (const Build build : layouts) {
    const Grid grid(context_, build);
    grid.field.write_box(everything, numbers);
    EXPECT_EQ(grid.tree.active_count(grid.cells), volume);
    grid.field.write_cells(list, std::span(numbers).first(list.size()));
    EXPECT_TRUE(grid.read() == expected);
  }
}

TEST_P(BulkLarge, ScatteredCellsDilateAndCoarsenAcrossManyTasks) {
  constexpr int count = 6000;
  constexpr int spacing = 8;
  Layout<2> layout;
  const Node<2> cells = layout.root().hash().bitmasked(4);
  const Node<2> coarse = layout.root().hash().bitmasked(2);
  Tree<2> tree = layout.finalize(context_);
  for (int cell = 0; cell < count; ++cell) tree.activate(cells, {spacing * cell, 0});
  tree.dilate(cells, 4, Neighbors::corners);
  EXPECT_EQ(tree.active_count(cells), (spacing * count + 1) * 9);
  tree.coarsen(coarse, cells);
  EXPECT_EQ(tree.active_count(coarse), (spacing * count / 2 + 1) * 5);
}

INSTANTIATE_TEST_SUITE_P(, BulkLarge, ::testing::Values(1, 2, 7));

}  // namespace
}  // namespace lacuna::testing
