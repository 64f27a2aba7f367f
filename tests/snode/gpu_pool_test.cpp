// Pools and hash tables on the GPU: racing for blocks, growing, and running out.
#include <numeric>

#include "tests/snode/on_gpu.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

class GpuPools : public ::testing::Test {
 protected:
  void SetUp() override { LACUNA_ONLY_ON(Device::cuda); }
};

/// The blocks that the node above the field has in use, and those that it has room for.
std::pair<std::int64_t, std::int64_t> blocks_of(const Field<int, 1>& field) {
  const detail::GpuTree& tree = *storage_of(field).gpu();
  const detail::GpuPool& pool = tree.pool(tree.node(detail::Internals::of(field).node().index).pool);
  return {pool.used(), pool.view().limit};
}

void make_headroom(const Field<int, 1>& field, std::int64_t most_cells) {
  detail::OnGpu(storage_of(field), detail::Use::write)
      ->make_headroom(detail::Internals::of(field).node().index, most_cells);
}

std::vector<int> read_on_gpu(const Field<int, 1>& field, int begin, int end) {
  std::vector<int> values(end - begin);
  keep_on_gpu(field);
  field.read_box({begin, end}, values);
  return values;
}

/// Writes each cell's coordinate to it, with a thread for each.
std::vector<int> write_on_gpu(const Field<int, 1>& field, int begin, int end) {
  std::vector<int> values(end - begin);
  std::iota(values.begin(), values.end(), begin);
  keep_on_gpu(field);
  field.write_box({begin, end}, values);
  return values;
}

TEST_F(GpuPools, RacingThreadsTakeOneBlockForEachCell) {
  for (const bool is_hashed : {false, true}) {
    TestContext context;
    Layout<1> layout;
    const Node<1> top = is_hashed ? layout.root().hash() : layout.root().pointer(64);
    const auto x = top.pointer(7).bitmasked(50).place<int>("x");
    const Tree<1> tree = layout.finalize(context);
    const std::vector<int> values = write_on_gpu(x, 0, 21000);
    EXPECT_EQ(blocks_of(x).first, 420);
    EXPECT_EQ(tree.active_count(top), 60);
    EXPECT_TRUE(read_on_gpu(x, 0, 21000) == values);
  }
}

TEST_F(GpuPools, RacingThreadsSeeAnInteriorBlockOnlyOnceItIsFilled) {
  for (const bool is_hashed : {false, true}) {
    TestContext context;
    Layout<1> layout;
    const Node<1> top = is_hashed ? layout.root().hash() : layout.root().pointer(8);
    const Node<1> cells = top.pointer(5).bitmasked(100);
    const auto x = cells.place<int>("x", {.interior = -1});
    const auto y = cells.place<int>("y", {.interior = -2});
    Tree<1> tree = layout.finalize(context);
    for (int cell = 0; cell < 8; ++cell) tree.deactivate(top, cell, Inactive::interior);
    const std::vector<int> values = write_on_gpu(x, 0, 4000);
    EXPECT_TRUE(read_on_gpu(x, 0, 4000) == values);
    EXPECT_TRUE(read_on_gpu(y, 0, 4000) == std::vector(4000, -2));
  }
}

TEST_F(GpuPools, RacingThreadsReleaseABlockOnce) {
  for (const bool is_hashed : {false, true}) {
    TestContext context;
    Layout<1> layout;
    const Node<1> top = is_hashed ? layout.root().hash() : layout.root().pointer(40);
    const auto x = top.pointer(3).dense(20).place<int>("x");
    const Tree<1> tree = layout.finalize(context);
    const std::vector<int> values = write_on_gpu(x, 0, 2400);
    std::vector<detail::Cell> repeats(900);
    for (int entry = 0; entry < 900; ++entry) repeats[entry] = {entry % 30};
    const detail::GpuBuffer<detail::Cell> list(*detail::Internals::of(context), repeats, "a test");
    detail::OnGpu(storage_of(x), detail::Use::write)
        ->deactivate(detail::Internals::of(top).index, reinterpret_cast<const std::byte*>(list.data()),
                     sizeof(detail::Cell), list.size(), Inactive::background);
    EXPECT_EQ(blocks_of(x).first, 30);
    EXPECT_TRUE(read_on_gpu(x, 0, 1800) == std::vector(1800, 0));
    write_on_gpu(x, 0, 1800);
    EXPECT_TRUE(read_on_gpu(x, 0, 2400) == values);
  }
}

TEST_F(GpuPools, AHashTableKeepsItsCellsAsItGrowsAndAsOthersAreErased) {
  constexpr int count = 4000;
  TestContext context;
  Layout<1> layout({.origin = -count});
  const auto x = layout.root().hash().place<int>("x");
  const Node<1> kept = layout.root().bitmasked(2 * count);
  Tree<1> tree = layout.finalize(context);
  write_on_gpu(x, -count, -count + 20);
  write_on_gpu(x, -count + 20, count);
  std::vector<int> expected(2 * count);
  for (int cell = -count; cell < count; ++cell) {
    expected[cell + count] = cell % 3 == 0 ? cell : 0;
    if (cell % 3 == 0) tree.activate(kept, cell);
  }
  tree.intersect(x.node(), kept);
  EXPECT_TRUE(read_on_gpu(x, -count, count) == expected);
  EXPECT_EQ(tree.active_cells(x.node()), tree.active_cells(kept));
}

TEST_F(GpuPools, HashedCellsThatAreFarApartComeInTheOrderOfTheCpu) {
  const auto cells_in = [](Context&& context) {
    Layout<4> layout;
    const Node<4> cells = layout.root().hash();
    Tree<4> tree = layout.finalize(context);
    constexpr int choices[] = {INT_MIN, -17, 3, 4, INT_MAX};
    for (int n = 0; n < 625; n += 2) {
      tree.activate(cells, {choices[n % 5], choices[n / 5 % 5], choices[n / 25 % 5], choices[n / 125]});
    }
    return tree.active_cells(cells);
  };
  EXPECT_EQ(cells_in(TestContext()), cells_in(Context()));
}

TEST_F(GpuPools, ReservedRoomIsThereForEveryNodeAndStays) {
  TestContext context;
  Layout<1> layout;
  const auto hashed = layout.root().hash().dense(256).place<int>("hashed");
  const auto few = layout.root().pointer(3).dense(256).place<int>("few");
  Tree<1> tree = layout.finalize(context);
  tree.reserve(1000 * 1024);
  tree.clear();
  tree.reserve(0);
  EXPECT_GE(blocks_of(hashed).second, 1000);
  EXPECT_EQ(blocks_of(few).second, 3);
  EXPECT_TRUE(throws<MemoryError>([&] { tree.reserve(INT64_MAX); }, "growing a tree"));
  hashed.write(5, 6);
  EXPECT_EQ(hashed.read(5), 6);
}

TEST_F(GpuPools, HeadroomIsAShareOfTheMemoryUnlessLessWillDo) {
  constexpr std::int64_t limit = 8 << 20;
  TestContext context({.memory_limit = limit});
  Layout<1> layout;
  const auto x = layout.root().pointer(1 << 14).dense(1024).place<int>("x");
  const Tree<1> tree = layout.finalize(context);
  make_headroom(x, 100);
  EXPECT_GE(blocks_of(x).second, 100);
  EXPECT_LT(blocks_of(x).second, 200);
  make_headroom(x, INT64_MAX);
  EXPECT_GE(blocks_of(x).second, 250);
  EXPECT_LT(tree.bytes_held(), limit / 4);
}

TEST_F(GpuPools, HeadroomStaysAheadOfATreeThatIsClearedEachStepAndThenAllocatesNothing) {
  TestContext context({.memory_limit = 16 << 20});
  Layout<1> layout;
  const Node<1> blocks = layout.root().pointer(1 << 14);
  const auto x = blocks.dense(1024).place<int>("x");
  Tree<1> tree = layout.finalize(context);
  const auto room_in_step = [&](int reach) {
    tree.clear();
    make_headroom(x, INT64_MAX);
    const std::int64_t room = blocks_of(x).second;
    tree.activate(blocks, 1000);
    tree.dilate(blocks, reach);
    return room;
  };
  EXPECT_LT(room_in_step(350), 700);
  const std::int64_t room = room_in_step(355);
  EXPECT_GE(room, 1400);
  EXPECT_EQ(room_in_step(360), room);
}

TEST_F(GpuPools, HeadroomLeavesMostOfAScarceMemoryAlone) {
  constexpr std::int64_t limit = 8 << 20;
  TestContext context({.memory_limit = limit});
  Layout<1> layout;
  const Node<1> blocks = layout.root().pointer(1 << 12);
  const auto x = blocks.dense(1024).place<int>("x");
  Tree<1> tree = layout.finalize(context);
  tree.activate(blocks, 0);
  tree.reserve(5 << 20);
  for (int cell = 0; cell < 1200; cell += 20) {
    keep_on_gpu(x);
    tree.activate(blocks, cell);
  }
  tree.dilate(blocks, 10);
  for (int launch = 0; launch < 20; ++launch) make_headroom(x, INT64_MAX);
  EXPECT_GT(blocks_of(x).second, blocks_of(x).first + 100);
  EXPECT_LT(tree.bytes_held(), limit * 3 / 4);
}

TEST_F(GpuPools, ATreeWithNoRoomForASecondCopyWorksWhereItIs) {
  TestContext context({.memory_limit = 8 << 20});
  Layout<1> layout;
  const Node<1> blocks = layout.root().pointer(1280);
  const auto x = blocks.dense(1024).place<int>("x");
  Tree<1> tree = layout.finalize(context);
  const auto write_and_read = [&] {
    for (int block = 0; block < 1280; ++block) x.write(1024 * block, block);
    for (int block = 0; block < 1280; ++block) ASSERT_EQ(x.read(1024 * block), block);
  };
  write_and_read();
  EXPECT_TRUE(throws<MemoryError>([&] { (void)tree.active_count(blocks); }, "memory_limit"));
  EXPECT_EQ(x.read(1024 * 1279), 1279);

  tree.clear();
  tree.activate(blocks, 640);
  tree.dilate(blocks, 640);
  write_and_read();
  EXPECT_EQ(tree.active_count(blocks), 1280);
}

TEST_F(GpuPools, RunningOutOfTheGpuLeavesAUsableTree) {
  TestContext context({.memory_limit = INT64_MAX / 4});
  Layout<1> layout;
  const Node<1> blocks = layout.root().pointer(1 << 17);
  const auto x = blocks.dense(1 << 13).place<Eigen::Matrix<double, 16, 8>>("x").node().place<int>("y");
  const Node<1> all = layout.root().dense(1 << 17);
  Tree<1> tree = layout.finalize(context);
  x.write(9, 7);
  EXPECT_TRUE(throws<MemoryError>([&] { tree.unite(blocks, all); }, "growing a tree", "the card"));
  EXPECT_EQ(x.read(9), 7);
  tree.clear();
  x.write(1 << 20, 8);
  EXPECT_EQ(x.read(1 << 20), 8);
  EXPECT_EQ(tree.active_count(blocks), 1);
}

}  // namespace
}  // namespace lacuna::testing
