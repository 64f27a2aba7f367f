// When a tree moves between the host and the GPU, as the simulated driver counts it.
#include <thread>

#include "tests/snode/on_gpu.hpp"
#include "tests/support/device.hpp"
#include "tests/support/simulator.hpp"

namespace lacuna::testing {
namespace {

constexpr int blocks = 1024;
constexpr int block_cells = 512;
constexpr int cells = blocks * block_cells;
constexpr std::int64_t tree_bytes = 2 * cells * std::int64_t{sizeof(int)};
/// More than the bookkeeping of any operation, and less than a chunk.
constexpr std::int64_t few_bytes = 32 << 10;

class GpuResidency : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!on_simulator()) GTEST_SKIP() << "only the simulator counts copies";
    tree_.unite(leaves_, all_);
  }

  TestContext context_;
  Layout<1> layout_;
  Node<1> top_ = layout_.root().pointer(blocks);
  Node<1> leaves_ = top_.bitmasked(block_cells);
  Node<1> all_ = layout_.root().dense(cells);
  Field<int, 1> x_ = leaves_.place<int>("x");
  Field<int, 1> y_ = leaves_.place<int>("y");
  Tree<1> tree_ = layout_.finalize(context_);
};

TEST_F(GpuResidency, AFewCellsInEachFrameMoveNoTree) {
  std::vector<int> box(100);
  const auto frames = [&] {
    for (int frame = 0; frame < 40; ++frame) {
      keep_on_gpu(x_);
      x_.write(frame, frame + 1);
      tree_.deactivate(leaves_, 1000 + frame);
      EXPECT_FALSE(tree_.is_active(leaves_, 1000 + frame));
      x_.read_box({0, 100}, box);
      EXPECT_EQ(box[frame], frame + 1);
    }
  };
  EXPECT_LT(bytes_copied_by(frames), few_bytes);
}

TEST_F(GpuResidency, ALongLoopMovesTheTreeOnceEachWayAndLeavesOneCopy) {
  const std::int64_t held = tree_.bytes_held();
  const std::int64_t launches = simulator_counters().kernel_launches;
  const std::int64_t bytes = bytes_copied_by([&] {
    for (int cell = 0; cell < cells; cell += 7) x_.write(cell, cell);
    EXPECT_GT(tree_.bytes_held(), held + tree_bytes);
    EXPECT_EQ(tree_.active_count(top_), blocks);
  });
  EXPECT_GT(bytes, 2 * tree_bytes);
  EXPECT_LT(bytes, 3 * tree_bytes);
  EXPECT_LT(simulator_counters().kernel_launches - launches, 60);
  EXPECT_LT(tree_.bytes_held(), held + few_bytes);
  EXPECT_EQ(x_.read(cells / 7 * 7), cells / 7 * 7);
}

TEST_F(GpuResidency, ATreeThatIsOnlyReadStaysOnBoth) {
  for (int cell = 0; cell < 100; ++cell) EXPECT_EQ(x_.read(cell), 0);
  const std::int64_t bytes = bytes_copied_by([&] {
    EXPECT_EQ(tree_.active_count(top_), blocks);
    for (int cell = 0; cell < 100; ++cell) EXPECT_EQ(x_.read(cell), 0);
  });
  EXPECT_LT(bytes, 100);
  x_.write(3, 4);
  EXPECT_EQ(x_.read(3), 4);
}

TEST_F(GpuResidency, BulkOperationsStayOnTheGpu) {
  const std::int64_t bytes = bytes_copied_by([&] {
    tree_.erode(top_, 500);
    x_.fill(3);
    y_.assign(x_);
    tree_.erode(leaves_, 2);
    tree_.dilate(leaves_);
    tree_.coarsen(top_, leaves_);
    tree_.intersect(leaves_, all_);
    tree_.prune();
    EXPECT_EQ(number_cells(x_), 24 * block_cells - 2);
    EXPECT_EQ(tree_.active_cells(top_).size(), 24);
    EXPECT_EQ(y_.read(cells / 2), 3);
  });
  EXPECT_LT(bytes, few_bytes);
}

TEST_F(GpuResidency, ClearingDoesNotWait) {
  const std::int64_t waits = simulator_counters().waits;
  EXPECT_EQ(bytes_copied_by([&] { tree_.clear(); }), 0);
  EXPECT_EQ(simulator_counters().waits, waits);
  EXPECT_EQ(tree_.active_count(top_), 0);
}

TEST_F(GpuResidency, AFreshTreeIsFilledOnTheGpu) {
  Layout<1> layout;
  const auto z = layout.root().dense(cells).place<int>("z", {.background = 5});
  Tree<1> tree;
  EXPECT_LT(bytes_copied_by([&] { tree = layout.finalize(context_); }), few_bytes);
  EXPECT_EQ(z.read(cells - 1), 5);
}

TEST_F(GpuResidency, BlockListsOutlastAVisitThatChangesOnlyValues) {
  const auto lists_built_after = [&](const std::function<void(int)>& change) {
    const std::int64_t before = context_.statistics().block_lists_built;
    for (int cell = 0; cell < 100; ++cell) change(cell);
    (void)tree_.active_count(leaves_);
    return context_.statistics().block_lists_built - before;
  };
  (void)tree_.active_count(leaves_);
  EXPECT_EQ(lists_built_after([&](int cell) { x_.write(cell, 1); }), 0);
  EXPECT_EQ(lists_built_after([&](int cell) { tree_.deactivate(leaves_, cell); }), 0);
  EXPECT_EQ(lists_built_after([&](int cell) { tree_.deactivate(top_, cell == 99 ? 1 : 0); }), 1);
  EXPECT_EQ(tree_.active_count(leaves_), cells - 2 * block_cells);
}

TEST_F(GpuResidency, ThreadsCanWriteWhileAnotherTakesTheTreeToTheGpu) {
  constexpr int threads = 3;
  constexpr int count = 3000;
  {
    std::vector<std::jthread> writers;
    writers.reserve(threads);
    for (int first = 0; first < threads; ++first) {
      writers.emplace_back([&, first] {
        for (int cell = first; cell < count; cell += threads) {
          x_.write(cell, cell);
          if (cell % 200 == 0) keep_on_gpu(x_);
        }
      });
    }
  }
  for (int cell = 0; cell < count; ++cell) ASSERT_EQ(x_.read(cell), cell);
}

}  // namespace
}  // namespace lacuna::testing
