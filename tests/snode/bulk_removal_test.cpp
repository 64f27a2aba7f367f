// What removing cells does to level sets, to other nodes and to the blocks above.
#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

class BulkRemoval : public ::testing::Test {
 protected:
  TestContext context;
  Layout<2> layout;
  Node<2> blocks = layout.root().pointer(8);
};

TEST_F(BulkRemoval, ABlockStaysWhileAnotherNodeHasDataInIt) {
  const auto smoke = blocks.dense(4).place<float>("smoke");
  const auto wall = blocks.bitmasked(4).place<float>("wall");
  const auto heat = blocks.dense(2).place<Eigen::Vector2d>("heat");
  const auto owner = blocks.place<int>("owner", {.background = -1});
  Tree<2> tree = layout.finalize(context);
  for (int block = 0; block < 4; ++block) smoke.write({8 * block, 5}, 1);
  wall.write({2, 6}, 0);
  heat.write({5, 3}, {0, 7});
  owner.write({4, 1}, 0);
  tree.erode(smoke.node(), 2);
  EXPECT_TRUE(tree.is_active(wall.node(), {2, 6}));
  EXPECT_EQ(heat.read({5, 3}).y(), 7);
  EXPECT_EQ(owner.read({4, 1}), 0);
  EXPECT_EQ(tree.active_count(blocks), 3);
  for (int block = 0; block < 4; ++block) EXPECT_EQ(smoke.read({8 * block, 5}), 0);
}

TEST_F(BulkRemoval, EachCellOfALevelSetKeepsItsSign) {
  const auto distance = [](int i, int j) { return std::hypot(i - 15.3, j - 16.1) - 9; };
  const auto check = [&]<class T>(bool is_dense, T outside, T inside) {
    Layout<2> own;
    const Node<2> top = own.root().hash();
    const Node<2> cells = is_dense ? top.dense(2) : top.bitmasked(4);
    const auto phi = cells.place<T>("phi", {.background = outside, .interior = inside});
    Tree<2> tree = own.finalize(context);
    const T sign = outside > 0 ? 1 : -1;
    const Box<2> box{{0, 0}, {32, 32}};
    std::vector<T> values(32 * 32);
    for (int n = 0; n < 32 * 32; ++n) values[n] = distance(n / 32, n % 32) < 0 ? -sign : sign;
    phi.write_box(box, values);

    Layout<2> band_layout;
    const Node<2> band = band_layout.root().bitmasked(32);
    Tree<2> band_tree = band_layout.finalize(context);
    for (int n = 0; n < 32 * 32; ++n) {
      if (std::abs(distance(n / 32, n % 32)) < 3) band_tree.activate(band, {n / 32, n % 32});
    }
    tree.intersect(cells, band);
    const std::int64_t before = tree.active_count(cells);
    tree.erode(cells, 2);
    EXPECT_LT(tree.active_count(cells), before);
    std::vector<T> after(values.size());
    phi.read_box(box, after);
    for (int n = 0; n < 32 * 32; ++n) ASSERT_EQ(after[n] < 0, values[n] < 0) << n;
    EXPECT_EQ(phi.read({15, 16}), inside);
    EXPECT_FALSE(tree.is_active(cells, {15, 16}));
  };
  check(false, 3.0F, -3.0F);
  check(true, 3.0, -2.0);
  check(false, std::int16_t{-3}, std::int16_t{3});
}

TEST_F(BulkRemoval, SignsThatCannotBeKeptAreRefused) {
  const Node<2> cells = blocks.bitmasked(4);
  const auto water = cells.place<float>("water", {.background = 1, .interior = -1});
  const auto rock = cells.place<float>("rock", {.background = 1, .interior = -1});
  Tree<2> tree = layout.finalize(context);
  water.write({5, 5}, -0.5F);
  EXPECT_TRUE(throws<UsageError>([&] { tree.erode(cells); }, "'rock'", "differs in sign"));
  EXPECT_TRUE(throws<UsageError>([&] { tree.erode(blocks); }, "'water'", "finer node"));
  EXPECT_EQ(water.read({5, 5}), -0.5F);
  tree.erode(cells, 1, Neighbors::faces, Inactive::background);
  EXPECT_EQ(water.read({5, 5}), rock.read({5, 5}));
}

TEST_F(BulkRemoval, MemoryFollowsAMovingShape) {
  Layout<2> own;
  const Node<2> top = own.root().hash();
  const Node<2> middle = top.pointer(2);
  const auto density = middle.bitmasked(4).place<float>("density");
  Tree<2> tree = own.finalize(context);
  for (int frame = 0; frame < (on_simulator() ? 4 : 200); ++frame) {
    tree.erode(density.node(), 2);
    density.write_box({{8 * frame, 0}, {8 * frame + 4, 4}}, std::vector(16, 1.0F));
    ASSERT_EQ(tree.active_count(middle), 1);
    ASSERT_EQ(tree.active_count(top), 1);
  }
}

}  // namespace
}  // namespace lacuna::testing
