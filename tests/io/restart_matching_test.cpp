// Restoring to a tree whose layout is not the saved one.
#include <lacuna/io/restart.hpp>

#include "tests/io/every_node.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

class RestartMatching : public ::testing::Test {
 protected:
  /// Saves a tree with one field named "u", on the node that `grow` makes of the root.
  template <class T = float>
  void save_one(const auto& grow, Coordinates<1> cell, const T& value) {
    Layout<1> layout;
    const Node<1> node = grow(layout.root());
    const Field<T, 1> u = node.place<T>("u");
    const Tree<1> tree = layout.finalize(context);
    u.write(cell, value);
    save_tree(path, tree);
  }

  template <class T = float>
  T restore_one(const auto& grow, Coordinates<1> cell, const RestoreOptions& options = {}) {
    Layout<1> layout;
    const Node<1> node = grow(layout.root());
    const Field<T, 1> u = node.place<T>("u");
    Tree<1> tree = layout.finalize(context);
    restore_tree(path, tree, options);
    return u.read(cell);
  }

  static auto dense(int cells) {
    return [=](const Node<1>& root) { return root.dense(cells); };
  }
  static auto blocks(int count, int cells) {
    return [=](const Node<1>& root) { return root.pointer(count).dense(cells); };
  }

  TestContext context;
  ScratchFolder folder;
  std::filesystem::path path = folder / "state.tree";
};

TEST_F(RestartMatching, AMatrixKeepsItsCoefficientsInTheOtherStorageOrder) {
  using ByColumns = Eigen::Matrix<float, 2, 3>;
  using ByRows = Eigen::Matrix<float, 2, 3, Eigen::RowMajor>;
  const ByColumns matrix{{1, 2, 3}, {4, 5, 6}};
  save_one<ByColumns>(dense(4), 1, matrix);
  EXPECT_EQ(restore_one<ByRows>(dense(4), 1), matrix);
  save_one<ByRows>(dense(4), 1, matrix);
  EXPECT_EQ(restore_one<ByColumns>(dense(4), 1), matrix);
  EXPECT_TRUE(throws<FileError>([&] { restore_one<Eigen::Matrix<float, 3, 2>>(dense(4), 1); }, "'u'", "2x3", "3x2"));
  EXPECT_TRUE(throws<FileError>([&] { restore_one<Eigen::Matrix<int, 2, 3>>(dense(4), 1); }, "f32", "i32"));
}

TEST_F(RestartMatching, AFieldOnOneSideOnlyIsAnErrorUnlessAllowed) {
  Layout<1> before;
  const Node<1> old_cells = before.root().pointer(4).bitmasked(4);
  const auto old_a = old_cells.place<float>("a");
  const auto old_b = old_cells.place<float>("b");
  (void)old_cells.place<int>("lost");
  const Tree<1> saved = before.finalize(context);
  old_a.write(5, 1);
  old_b.write(5, 2);
  save_tree(path, saved);

  Layout<1> after;
  const Node<1> cells = after.root().pointer(4).bitmasked(4);
  const auto gained = cells.place<double>("gained", {.background = 9});
  const auto b = cells.place<float>("b");
  const auto a = cells.place<float>("a");
  Tree<1> tree = after.finalize(context);
  gained.write(0, 3);
  EXPECT_TRUE(throws<FileError>([&] { restore_tree(path, tree, {.allow_missing_fields = true}); }, "'lost'",
                                "allow_extra_fields"));
  EXPECT_TRUE(throws<FileError>([&] { restore_tree(path, tree, {.allow_extra_fields = true}); }, "'gained'",
                                "allow_missing_fields"));
  EXPECT_EQ(gained.read(0), 3);
  restore_tree(path, tree, {.allow_missing_fields = true, .allow_extra_fields = true});
  EXPECT_THAT((std::array<double, 4>{a.read(5), b.read(5), gained.read(5), gained.read(0)}),
              ::testing::ElementsAre(1, 2, 9, 9));
  EXPECT_EQ(tree.active_count(cells), 1);
}

TEST_F(RestartMatching, ALevelSetKeepsEveryCellThroughOtherBlocks) {
  constexpr int side = 24;
  const auto distance = [](int i, int j) { return static_cast<float>(std::hypot(i - 2, j - 2) - 8.5); };
  const auto make = [&](int block, Node<2>& cells, Field<float, 2>& u) {
    Layout<2> layout({.origin = {-10, -10}});
    cells = (block == 5 ? layout.root().hash() : layout.root().pointer(side / block)).bitmasked(block);
    u = cells.place<float>("u", {.background = 1, .interior = -1});
    return layout.finalize(context);
  };
  Node<2> cells;
  Field<float, 2> u;
  Tree<2> tree = make(4, cells, u);
  for (int i = -10; i < side - 10; ++i) {
    for (int j = -10; j < side - 10; ++j) {
      if (distance(i, j) <= -1) tree.deactivate(cells, {i, j}, Inactive::interior);
      if (std::abs(distance(i, j)) < 1) u.write({i, j}, distance(i, j));
    }
  }
  tree.prune();
  for (const int block : {2, 8, 3, 5, 12}) {
    save_tree(path, tree);
    tree = make(block, cells, u);
    restore_tree(path, tree);
    for (int i = -10; i < side - 10; ++i) {
      for (int j = -10; j < side - 10; ++j) {
        ASSERT_EQ(u.read({i, j}), std::clamp(distance(i, j), -1.0F, 1.0F)) << block << ": " << i << ' ' << j;
        ASSERT_EQ(tree.is_active(cells, {i, j}), std::abs(distance(i, j)) < 1);
      }
    }
    tree.prune();
  }
}

TEST_F(RestartMatching, BoundsMayDifferByWholeBlocksButNoCellIsLost) {
  save_one(blocks(13, 8), 99, 7.0F);
  EXPECT_EQ(restore_one(dense(100), 99), 7);
  EXPECT_EQ(restore_one(blocks(7, 16), 99), 7);
  EXPECT_TRUE(throws<FileError>([&] { restore_one(dense(99), 0); }, "'u'", "outside of [0, 99)"));
  EXPECT_TRUE(throws<FileError>([&] { restore_one(blocks(26, 8), 0); }, "[0, 104)", "[0, 208)", "allow_other_bounds"));
  EXPECT_EQ(restore_one(blocks(26, 8), 99, {.allow_other_bounds = true}), 7);
}

TEST_F(RestartMatching, OtherConstantsAreRefused) {
  save_one(blocks(2, 2), 0, 7.0F);
  Layout<1> layout;
  (void)layout.root().pointer(2).dense(2).place<float>("u", {.background = 1});
  Tree<1> tree = layout.finalize(context);
  EXPECT_TRUE(throws<FileError>([&] { restore_tree(path, tree); }, "'u'", "another background"));
}

TEST_F(RestartMatching, AValueForEachBlockIsRefusedOnceTheBlocksChange) {
  const auto make = [&](int block) {
    Layout<1> layout;
    const Node<1> top = layout.root().hash();
    (void)top.place<int>("count");
    (void)top.dense(block).place<float>("u");
    return layout.finalize(context);
  };
  save_tree(path, make(4));
  Tree<1> tree = make(8);
  EXPECT_TRUE(throws<FileError>([&] { restore_tree(path, tree); }, "'count'", "changed in size"));
}

TEST_F(RestartMatching, TheCellsOfANodeWithNoFieldsAreKept) {
  Node<1> marked;
  const auto make = [&](int block) {
    Layout<1> layout;
    marked = layout.root().hash().bitmasked(block);
    return layout.finalize(context);
  };
  Tree<1> tree = make(4);
  tree.activate(marked, -7);
  save_tree(path, tree);
  tree = make(16);
  restore_tree(path, tree);
  EXPECT_THAT(tree.active_cells(marked), ::testing::ElementsAre(Coordinates<1>(-7)));
}

TEST_F(RestartMatching, AListMayHaveAnotherCapacityThatHoldsIt) {
  EveryNode all(context);
  all.fill();
  save_tree(path, all.tree);
  for (const int capacity : {40, 5000, 39}) {
    Layout<2> layout;
    const Node<2> lists = layout.root().hash().dense({2, 1}).dynamic(capacity);
    const auto grains = lists.place<Grain>("grains");
    Tree<2> tree = layout.finalize(context);
    const auto restore = [&] { restore_tree(path, tree, {.allow_extra_fields = true}); };
    if (capacity == 39) {
      EXPECT_TRUE(throws<FileError>(restore, "grains", "outside of"));
      continue;
    }
    restore();
    EXPECT_EQ(tree.length(lists, 2), 40);
    EXPECT_EQ(tree.active_count(lists), 39);
    EXPECT_EQ(grains.read({2, 38}).place, Eigen::Vector2f(38, 0.5F));
    EXPECT_EQ(grains.read({2, 38}).kind, 38);
  }
}

}  // namespace
}  // namespace lacuna::testing
