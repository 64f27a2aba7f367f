// The tiles and copies in which each thread of the CPU keeps its sums and the cells that it samples.
#include <map>

#include <lacuna/runtime/trace/atomics.hpp>
#include <lacuna/runtime/trace/math.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/random_layout.hpp"
#include "tests/support/threads.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2i, Eigen::Vector3f, Eigen::Vector3i;

class PrivateMemory : public ::testing::Test {
 protected:
  /// With fewer, a short loop would add to a large array in place, on one thread.
  static constexpr int many_threads = 16;

  void SetUp() override { LACUNA_ONLY_ON(Device::cpu); }

  std::vector<int> random_indices(int count, int end) {
    std::vector<int> indices(count);
    for (int& index : indices) index = dice_.between(0, end - 1);
    return indices;
  }

  std::vector<Vector3i> random_cells(int count, int reach) {
    std::vector<Vector3i> cells(count);
    for (Vector3i& cell : cells) cell = cell.unaryExpr([&](int) { return dice_.between(-reach, reach); });
    return cells;
  }

  static Vector3i corner(int index) { return {index / 4, index / 2 % 2, index % 2}; }

 private:
  ManyThreads allowed_;
  Dice dice_{7};
};

/// The sizes call for whole copies, for tiles that all fit, and for tiles that are evicted or never opened.
TEST_F(PrivateMemory, AdditionsToAnArrayOfAnySizeAndStorageAreAllKept) {
  TestContext context({.threads = many_threads, .self_checks = {.guard_pages = true}});
  for (const int size : {3, 5000, 60'000, 2'000'000}) {
    const std::vector<int> indices = random_indices(40'000, size - 1);
    std::vector<Vector3f> expected(size, Vector3f::Zero());
    for (const int index : indices) expected[index] += Vector3f(1, 2, 3), expected[index + 1].y() -= 5;
    for (const Storage storage : {Storage::interleaved, Storage::separate}) {
      const Array<int> to(context, indices);
      const Array<Vector3f> sums(context, size, {.storage = storage});
      kernel(context, "add",
             [&] { for_each(to, [&](Int n) { sums[to[n]] += Vector3f(1, 2, 3), sums[to[n] + 1].y() -= 5.0F; }); })();
      EXPECT_EQ(sums.to_vector(), expected) << size;
    }
  }
}

TEST_F(PrivateMemory, LoneAdditionsAllOverALargeArrayAreAllKept) {
  constexpr int rows = 700, columns = 1001;
  const std::vector<int> indices = random_indices(100'000, (rows + 1) * columns);  // the last row is outside
  std::vector<Eigen::Vector2d> expected(rows * columns, Eigen::Vector2d::Zero());
  std::vector<std::uint8_t> expected_counts(rows * columns);
  for (const int index : indices) {
    if (index < rows * columns) expected[index] += Eigen::Vector2d(index, -1), expected_counts[index] += 200;
  }
  for (const auto& [threads, storage] :
       {std::pair{2, Storage::interleaved}, {many_threads, Storage::interleaved}, {many_threads, Storage::separate}}) {
    TestContext context({.threads = threads, .self_checks = {.guard_pages = true}});
    const Array<int> to(context, indices);
    const Array<Eigen::Vector2d, 2> sums(context, {rows, columns}, {.storage = storage});
    const Array<std::uint8_t> counts(context, rows * columns);
    const auto add = kernel(context, "add", [&] {
      for_each(to, [&](Int n) {
        sums(to[n] / columns, to[n] % columns) += Vector<double, 2>(cast<double>(to[n]), Double(-1.0));
        counts[to[n]] += std::uint8_t{200};
      });
    });
    EXPECT_THROW(add(), KernelError);
    EXPECT_EQ(sums.to_vector(), expected) << threads;
    EXPECT_EQ(counts.to_vector(), expected_counts) << threads;
  }
}

TEST_F(PrivateMemory, MinimaAtComputedIndicesAreAllKept) {
  TestContext context({.threads = 4});
  for (const int size : {50, 1'000'000}) {
    const std::vector<int> indices = random_indices(60'000, size);
    std::vector<float> expected(size, 7);
    for (int n = 0; n < std::ssize(indices); ++n)
      expected[indices[n]] = std::min<float>(expected[indices[n]], n % 977 - 9);
    const Array<int> to(context, indices);
    const Array<float> lowest(context, std::vector<float>(size, 7));
    kernel(context, "lower",
           [&] { for_each(to, [&](Int n) { atomic_min(lowest[to[n]], cast<float>(n % 977 - 9)); }); })();
    EXPECT_EQ(lowest.to_vector(), expected) << size;
  }
}

TEST_F(PrivateMemory, FollowsTheLoopAndNotThreadsTimesTheArray) {
  constexpr int size = 8 << 20;
  TestContext context({.threads = 16, .memory_limit = 48 << 20});
  const std::vector<int> indices = random_indices(200'000, size);
  const Array<int> to(context, indices), counts(context, size);
  kernel(context, "count", [&] { for_each(to, [&](Int n) { counts[to[n]] += 1; }); })();
  std::vector<int> expected(size);
  for (const int index : indices) ++expected[index];
  EXPECT_EQ(counts.to_vector(), expected);
}

/// However the indices are written, and whichever additions are skipped, exactly the cells that were added to are
/// active.
TEST_F(PrivateMemory, EveryFormOfAScatterGivesTheSameCells) {
  TestContext context({.threads = 3});
  const std::vector<Vector3i> bases = random_cells(30'000, 40);
  const auto is_skipped = [](auto x, int index) { return (x + index) % 3 == 0; };
  const auto wrapped = [](auto x) { return (x + 80) % 81 - 40; };
  for (const std::string_view form : {"guarded", "wrapped", "looped"}) {
    std::map<std::array<int, 3>, int> expected;
    for (const Vector3i& base : bases) {
      for (int index = 0; index < 8; ++index) {
        Vector3i cell = base + corner(index);
        if (form == "wrapped") cell = cell.unaryExpr(wrapped);
        if (form != "guarded" || !is_skipped(base.x(), index)) expected[Coordinates<3>(cell)] += index - 3;
      }
    }
    Layout<3> layout;
    const auto cells = layout.root().hash().bitmasked({4, 5, 8});
    const auto whole = cells.place<int>("whole");
    const auto real = layout.root().hash().bitmasked(2).place<float>("real");
    const Tree<3> tree = layout.finalize(context);
    const Array<Vector3i> at(context, bases);
    const auto add = [&](const Index<3>& cell, Int term) { whole[cell] += term, real[cell] += cast<float>(term); };
    kernel(context, "splat", [&] {
      for_each(at, [&](Int n) {
        const Index<3> base = at[n];
        if (form == "looped")
          return for_range(0, 8, [&](Int k) { add(base + Index<3>(k / 4, k / 2 % 2, k % 2), k - 3); });
        for (int index = 0; index < 8; ++index) {
          const Index<3> cell = base + corner(index);
          if (form == "wrapped") add(Index<3>(wrapped(cell.x()), wrapped(cell.y()), wrapped(cell.z())), index - 3);
          if (form == "guarded") if_(!is_skipped(base.x(), index), [&] { add(cell, index - 3); });
        }
      });
    })();
    EXPECT_EQ(tree.active_count(cells), std::ssize(expected)) << form;
    EXPECT_EQ(tree.active_count(real.node()), std::ssize(expected)) << form;
    for (const auto& [cell, sum] : expected) {
      ASSERT_EQ(whole.read(cell), sum) << form;
      ASSERT_EQ(real.read(cell), sum) << form;
    }
  }
}

/// Two samples take turns, so that each may evict the other's tile.
TEST_F(PrivateMemory, SamplesNearAndFarSeeTheCellsAndTheBackground) {
  TestContext context({.threads = 2, .memory_limit = 24 << 20, .self_checks = {.guard_pages = true}});
  Layout<3> layout({.origin = Coordinates<3>{-60, -60, -60}});
  const auto u = layout.root().pointer(12).bitmasked(10).place<int>("u", {.background = -7});
  const Tree<3> tree = layout.finalize(context);
  for (const Vector3i& cell : random_cells(20'000, 59)) u.write(cell, cell.dot(Vector3i(1, 200, 40'000)));
  for (const int reach : {9, 70, 1 << 30}) {
    const std::vector<Vector3i> bases = random_cells(20'000, std::min(reach, 1'000'000'000));
    const Array<Vector3i> at(context, bases);
    const Array<int> sums(context, at.size(0));
    kernel(context, "sample", [&] {
      for_each(at, [&](Int n) {
        const Index<3> base = at[n], mirrored = -base;
        Int sum = 0;
        for (int index = 0; index < 8; ++index)
          sum += (index + 1) * u[base + corner(index)] - u[mirrored - corner(index)];
        sums[n] = sum;
      });
    })();
    const std::vector<int> found = sums.to_vector();
    for (std::size_t n = 0; n < bases.size(); ++n) {
      int expected = 0;
      for (int index = 0; index < 8; ++index)
        expected +=
            (index + 1) * u.read(Vector3i(bases[n] + corner(index))) - u.read(Vector3i(-bases[n] - corner(index)));
      ASSERT_EQ(found[n], expected) << reach << ' ' << n;
    }
  }
}

TEST_F(PrivateMemory, ASampleSeesWhatTheLaunchBeforeWrote) {
  TestContext context;
  Layout<1> layout;
  const auto u = layout.root().hash().dense(8).place<int>("u");
  const Tree<1> tree = layout.finalize(context);
  const Array<int> sums(context, 500);
  const auto sample = kernel(context, "sample", [&] {
    for_each(sums, [&](Int n) { sums[n] = u[n / 3] + u[n / 3 + 1] + u[n / 3 + 2] + u[n / 3 + 3]; });
  });
  for (const int value : {5, 6}) {
    u.write(10, value);
    sample();
    EXPECT_EQ(sums.read(25), value);
  }
}

}  // namespace
}  // namespace lacuna::testing
