// Bulk operations on layouts whose leaf containers coincide, beside the calls for single cells.
#include <lacuna/snode/layout.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random_layout.hpp"

namespace lacuna::testing {
namespace {

/// 64 x 64 cells in containers of 8 x 8, below one of several kinds of node.
struct Tiled {
  Tiled(Context& context, Dice& dice, int first) : layout({.origin = {first, first}}) {
    const Node<2> root = layout.root();
    const std::function<Node<2>()> parents[] = {[&] { return root.pointer(8); },
                                                [&] { return root.pointer(2).pointer(4); },
                                                [&] { return root.bitmasked(4).pointer(2); },
                                                [&] { return root.pointer(4).dense(2); },
                                                [&] { return root.pointer(2).bitmasked(4); },
                                                [&] { return root.hash(); }};
    const Node<2> parent = parents[dice.below(6)]();
    cells = parent.bitmasked(8);
    field = cells.place<int>("f", {.background = dice.pick({-1, -1, -2}), .interior = -9});
    if (dice.one_in(2)) beside = (dice.one_in(2) ? cells : parent.bitmasked(8)).place<int>("beside", {.background = 5});
    tree = layout.finalize(context);
  }

  /// Leaves cells, interior cells and empty containers, all within (0, 0) to (48, 48).
  void scribble(Dice& dice) {
    const auto somewhere = [&] { return Coordinates<2>(dice.below(48), dice.below(48)); };
    for (int step = 1; step < 30; ++step) field.write(somewhere(), step + dice.below(1000));
    for (int step = 0; step < 9; ++step)
      tree.deactivate(cells, somewhere(), dice.pick({Inactive::background, Inactive::interior}));
  }

  Layout<2> layout;
  Node<2> cells;
  Field<int, 2> field;
  std::optional<Field<int, 2>> beside;
  Tree<2> tree;
};

struct CellState {
  bool active;
  int value;

  bool operator==(const CellState&) const = default;
};

std::vector<CellState> states_of(const Tiled& tiled) {
  std::vector<CellState> states;
  for (int n = 0; n < 48 * 48; ++n) {
    const Coordinates<2> cell(n / 48, n % 48);
    states.push_back({tiled.tree.is_active(tiled.cells, cell), tiled.field.read(cell)});
  }
  return states;
}

/// Checks `operation(target, source)` on random pairs. `rule(target's state, source's, target's background)`
/// gives a cell's new state.
void check_pairs(const auto& operation, const auto& rule) {
  TestContext context;
  for (unsigned seed = 0; seed < (on_simulator() ? 3U : 120U); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Tiled target(context, dice, dice.pick({0, -16}));
    Tiled source(context, dice, dice.pick({0, -16}));
    source.scribble(dice);
    target.scribble(dice);
    if (dice.one_in(2)) target.tree.clear();  // so that its new blocks hold old values
    std::vector<CellState> expected = states_of(target);
    const std::vector<CellState> from = states_of(source);
    operation(target, source);
    std::int64_t active = 0;
    for (std::size_t n = 0; n < from.size(); ++n) {
      expected[n] = rule(expected[n], from[n], target.field.background());
      active += expected[n].active ? 1 : 0;
    }
    EXPECT_TRUE(states_of(target) == expected);
    EXPECT_TRUE(states_of(source) == from);
    EXPECT_EQ(target.tree.active_count(target.cells), active);
    for (int n = 0; target.beside && n < 48; ++n) EXPECT_EQ(target.beside->read({n, n * 7 % 48}), 5);
  }
}

TEST(BulkAligned, UnionAddsCellsAndChangesNoValue) {
  check_pairs([](Tiled& to, const Tiled& from) { to.tree.unite(to.cells, from.cells); },
              [](CellState to, CellState from, int) { return CellState{to.active || from.active, to.value}; });
}

TEST(BulkAligned, CopiedTopologyIsTheSources) {
  check_pairs([](Tiled& to, const Tiled& from) { to.tree.copy_topology(to.cells, from.cells); },
              [](CellState to, CellState from, int background) {
                return CellState{from.active, to.active && !from.active ? background : to.value};
              });
}

TEST(BulkAligned, AssignCarriesCellsValuesAndTheInterior) {
  check_pairs([](Tiled& to, const Tiled& from) { to.field.assign(from.field); },
              [](CellState to, CellState from, int background) {
                const bool active = to.active || from.active;
                return CellState{active, active || from.value == -9 ? from.value : background};
              });
}

TEST(BulkAligned, ACopyTooLargeForTheCacheHasEveryValue) {
  if (on_simulator()) GTEST_SKIP() << "millions of cells take too long on the simulator";
  constexpr int count = 1'200'000;
  TestContext context;
  std::array<Layout<1>, 2> layouts;
  const auto place = [](Layout<1>& layout) {
    return layout.root().pointer(4096).bitmasked(512).place<Eigen::Vector2d>("f");
  };
  const auto source = place(layouts[0]), target = place(layouts[1]);
  const Tree<1> from = layouts[0].finalize(context), to = layouts[1].finalize(context);
  std::vector<Eigen::Vector2d> values(count + 100, Eigen::Vector2d::Zero()), copies(values.size());
  for (int n = 0; n < count; ++n) values[n] = {n, -n};
  source.write_box({0, count}, std::span(values).first(count));
  target.assign(source);
  target.read_box({0, count + 100}, copies);
  EXPECT_TRUE(copies == values);
  EXPECT_EQ(to.active_count(target.node()), count);
}

/// Erodes a box with holes in a layout whose containers are bricks, and in one whose containers are not.
template <int Axes>
void expect_same_erosion(const Extents<Axes>& brick, int side, Neighbors neighbors, Inactive fill, bool is_hashed) {
  TestContext context;
  const auto eroded = [&](const Extents<Axes>& leaf) {
    Layout<Axes> layout;
    Extents<Axes> blocks;
    for (int axis = 0; axis < Axes; ++axis) blocks[axis] = (side + 2 * leaf[axis] - 1) / (2 * leaf[axis]);
    const Node<Axes> cells =
        (is_hashed ? layout.root().hash() : layout.root().pointer(blocks).pointer(2)).bitmasked(leaf);
    const auto field = cells.template place<int>("f", {.background = 3, .interior = 4});
    Tree<Axes> tree = layout.finalize(context);
    const Box<Axes> box{Extents<Axes>(0), Extents<Axes>(side)};
    std::vector<int> values(static_cast<int>(std::pow(side, Axes)), 7);
    field.write_box(box, values);
    Dice dice(1);
    for (std::size_t hole = 0; hole < values.size() / 100; ++hole) {
      Coordinates<Axes> cell;
      for (int& coordinate : cell) coordinate = dice.below(side);
      tree.deactivate(cells, cell);
    }
    tree.erode(cells, 1, neighbors, fill);
    field.read_box(box, values);
    EXPECT_EQ(std::ranges::count(values, 7), tree.active_count(cells));
    EXPECT_GT(tree.active_count(cells), 0);
    return values;
  };
  EXPECT_TRUE(eroded(brick) == eroded(3)) << Axes << " axes";
}

TEST(BulkAligned, ErosionOfBricksIsThatOfOtherContainers) {
  if (on_simulator()) GTEST_SKIP() << "only the CPU treats such containers apart";
  for (const Neighbors neighbors : {Neighbors::faces, Neighbors::edges, Neighbors::corners}) {
    for (const bool is_hashed : {false, true}) {
      const Inactive fill = neighbors == Neighbors::edges ? Inactive::interior : Inactive::background;
      expect_same_erosion<1>(64, 512, neighbors, fill, is_hashed);
      expect_same_erosion<2>({8, 64}, 144, neighbors, fill, is_hashed);
      expect_same_erosion<3>(8, 32, neighbors, fill, is_hashed);
      expect_same_erosion<4>({8, 4, 4, 4}, 16, neighbors, fill, is_hashed);
    }
  }
}

TEST(BulkAligned, CellsOutsideTheTargetOrPastTheMemoryLimitLeaveAValidTree) {
  TestContext context({.memory_limit = 6 << 20});
  Layout<1> wide;
  Layout<1> narrow;
  const Field<std::int8_t, 1> source = wide.root().pointer(1 << 15).bitmasked(64).place<std::int8_t>("source");
  const Field<double, 1> target = narrow.root().pointer(1 << 14).bitmasked(64).place<double>("target");
  Tree<1> from = wide.finalize(context);
  Tree<1> to = narrow.finalize(context);
  source.write(3, 1);
  source.write(1 << 20, 1);
  EXPECT_TRUE(throws<UsageError>([&] { to.unite(target.node(), source.node()); }, "covers"));
  EXPECT_EQ(to.active_count(target.node()), 0);

  from.clear();
  for (int block = 0; block < 1 << 14; ++block) source.write(64 * block, 1);
  EXPECT_TRUE(throws<MemoryError>([&] { to.unite(target.node(), source.node()); }, "memory_limit"));
  from.destroy();
  for (const Coordinates<1>& cell : to.active_cells(target.node()))
    ASSERT_TRUE(cell[0] % 64 == 0 && target.read(cell) == 0);
  target.write(5, 2);
  EXPECT_EQ(target.read(5), 2);
}

}  // namespace
}  // namespace lacuna::testing
