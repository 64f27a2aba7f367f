#include <algorithm>
#include <climits>
#include <numeric>
#include <random>

#include <lacuna/numerics/arrays.hpp>
#include <lacuna/numerics/reorder.hpp>
#include <lacuna/runtime/trace/struct_reference.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"
#include "tests/support/simulator.hpp"

namespace {
struct Grain {
  Eigen::Vector2f position;
  std::uint8_t color;
};
}  // namespace

LACUNA_STRUCT(Grain, position, color);

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

/// Compares `order_by_cell` with a stable sort by (block, cell), for coordinates from -reach to reach.
template <class S, int Axes>
void expect_reference_order(int count, double reach, const CellOptions<Axes>& options) {
  std::mt19937 engine(count);
  std::vector<Eigen::Matrix<S, Axes, 1>> positions(count);
  std::vector<std::array<double, std::size_t{2} * Axes>> keys(count);
  for (int n = 0; n < count; ++n) {
    for (int axis = 0; axis < Axes; ++axis) {
      // Many coordinates are an earlier one's, so that every axis gets to decide.
      const bool repeats = n > 0 && engine() % 2 == 0;
      positions[n][axis] = repeats ? positions[n - 1][axis] : S(std::uniform_real_distribution(-reach, reach)(engine));
      keys[n][Axes + axis] = std::floor((positions[n][axis] - options.origin[axis]) / options.cell_size);
      keys[n][axis] = std::floor(keys[n][Axes + axis] / options.block[axis]);
    }
  }
  std::vector<int> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  std::sort(expected.begin(), expected.end(),
            [&](int a, int b) { return keys[a] != keys[b] ? keys[a] < keys[b] : a < b; });
  for (const int threads : {1, 3}) {
    TestContext context({.threads = threads});
    EXPECT_EQ(order_by_cell(Array<Eigen::Matrix<S, Axes, 1>>(context, positions), options).to_vector(), expected);
  }
}

TEST(OrderByCell, GoesBlockByBlockAndKeepsTiesInOrder) {
  TestContext context;
  const std::vector<Eigen::Vector2f> x{{0, 4}, {3.5F, 0.9F}, {3.1F, 0.1F}, {-0.1F, 9}, {0, 3}};
  EXPECT_THAT(order_by_cell(Array<Eigen::Vector2f>(context, x)).to_vector(), ElementsAre(3, 4, 1, 2, 0));
}

TEST(OrderByCell, IsAStableSortForAnyGridAndCount) {
  for (const int count : {0, 1, 70'001}) expect_reference_order<float, 3>(count, 20, {});
  expect_reference_order<float, 3>(3000, 2, {.cell_size = 0.01, .origin = {0.005, -3, 0}, .block = {4, 3, 8}});
  expect_reference_order<int, 1>(3000, 500, {.block = 1});
  expect_reference_order<int, 1>(10, 0.5, {.block = 1});
}

TEST(OrderByCell, IsAStableSortOfPositionsFarApart) {
  expect_reference_order<double, 4>(3000, INT_MAX, {.block = {1, 7, 4, INT_MAX}});
  TestContext context;
  const std::vector<Eigen::Vector2i> ends{
      {INT_MAX, INT_MIN}, {INT_MIN, INT_MAX}, {INT_MIN, INT_MIN}, {INT_MAX, INT_MAX}};
  EXPECT_THAT(order_by_cell(Array<Eigen::Vector2i>(context, ends), {.block = {1, 3}}).to_vector(),
              ElementsAre(2, 1, 0, 3));
}

TEST(OrderByCell, NamesTheFirstPositionInNoCell) {
  TestContext context;
  const Array<Eigen::Vector2f> x(context, 9, {.name = "x"});
  for (const float bad : {NAN, INFINITY, -3e9F, 0x1p31F}) {
    x.write(4, {0, bad});
    x.write(6, {bad, 0});
    EXPECT_TRUE(throws<UsageError>([&] { (void)order_by_cell(x); }, "position 4 of array 'x'"));
  }
}

TEST(OrderByCell, RefusesABadGrid) {
  TestContext context;
  const Array<Eigen::Vector2f> x(context, 1);
  EXPECT_TRUE(throws<UsageError>([&] { (void)order_by_cell(x, {.cell_size = 0}); }, "cell size"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)order_by_cell(x, {.cell_size = NAN}); }, "cell size"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)order_by_cell(x, {.origin = {0, NAN}}); }, "origin"));
  EXPECT_TRUE(throws<UsageError>([&] { (void)order_by_cell(x, {.block = {4, 0}}); }, "block"));
}

TEST(OrderByCell, AndPermuteKeepTheParticlesOnTheGpu) {
  if (!on_simulator()) GTEST_SKIP() << "only the simulator counts copies";
  TestContext context;
  const Array<Eigen::Vector3f> x(context, 20'000);
  x.write(7, {50, -3, 9});
  EXPECT_LT(bytes_copied_by([&] { permute(order_by_cell(x), x); }), 4096);
  EXPECT_EQ(x.read(19'999), Eigen::Vector3f(50, -3, 9));
}

TEST(Permute, NamesTheFirstFaultOfALongOrder) {
  TestContext context;
  std::vector<int> order(10'000);
  std::iota(order.rbegin(), order.rend(), 0);
  const auto refuses = [&](int position, int index, const char* phrase) {
    order[position] = index;
    return throws<UsageError>([&] { permute(Array<int>(context, order)); }, phrase);
  };
  EXPECT_TRUE(refuses(9'999, 9'999, "holds 9999 twice"));
  EXPECT_TRUE(refuses(8'000, -1, "holds -1, which"));
  EXPECT_TRUE(refuses(6'000, 5'000, "holds 5000 twice"));
  EXPECT_TRUE(refuses(0, 10'000, "holds 10000, which"));
}

LACUNA_FOR_EVERY_EXECUTION(Reorder);

TEST_P(Reorder, GatherPicksRepeatsAndDropsElements) {
  const Array<Eigen::Vector2i> source = array_of<Eigen::Vector2i>({{1, 2}, {3, 4}, {5, 6}});
  const std::vector<Eigen::Vector2i> expected{{5, 6}, {1, 2}, {5, 6}, {5, 6}};
  EXPECT_EQ(gather(source, array_of<int>({2, 0, 2, 2})).to_vector(), expected);
  EXPECT_EQ(gather(source, array_of<int>({})).size(), 0);
  EXPECT_TRUE(throws<KernelError>([&] { (void)gather(source, array_of<int>({0, 3})).to_vector(); }, "'gather'", "(3)"));
}

TEST_P(Reorder, PermuteMovesEachArrayOnceAndInPlace) {
  const Array<int> order = array_of<int>({2, 0, 1});
  const Array<double> mass = array_of<double>({10, 20, 30});
  const Array<bool> alive = array_of<bool>({true, false, false});
  permute(order, order, mass, alive, mass);
  EXPECT_THAT(mass.to_vector(), ElementsAre(30, 10, 20));
  EXPECT_THAT(alive.to_vector(), ElementsAre(false, true, false));
  EXPECT_THAT(order.to_vector(), ElementsAre(1, 2, 0));
}

TEST_P(Reorder, SortsBorrowedStructsAndSeparateComponents) {
  const DeviceVector<Grain> grains(context, {{{9, 1}, 10}, {{-9, 2}, 20}, {{0, 3}, 30}});
  const auto positions = Array<Eigen::Vector2f>::borrow(context, &grains.data()->position, 3, sizeof(Grain));
  const Array<Eigen::Vector2f> separate(context, positions.to_vector(), {.storage = Storage::separate});
  EXPECT_THAT(order_by_cell(separate).to_vector(), ElementsAre(1, 2, 0));

  permute(order_by_cell(positions), Array<Grain>::borrow(context, grains.data(), 3), separate);
  EXPECT_THAT((std::vector{grains.read(0).color, grains.read(1).color, grains.read(2).color}), ElementsAre(20, 30, 10));
  const std::vector<Eigen::Vector2f> expected{{-9, 2}, {0, 3}, {9, 1}};
  EXPECT_EQ(positions.to_vector(), expected);
  EXPECT_EQ(separate.to_vector(), expected);
}

TEST_P(Reorder, PermuteChangesNothingIfItIsRefused) {
  const Array<double> mass = array_of<double>({10, 20, 30});
  EXPECT_TRUE(throws<UsageError>([&] { permute(array_of<int>({1, 0, 1}), mass); }, "1 twice"));
  EXPECT_TRUE(throws<UsageError>([&] { permute(array_of<int>({1, 0, 3}), mass); }, "3, which is out of range"));
  EXPECT_TRUE(
      throws<UsageError>([&] { permute(array_of<int>({1, 0, 2}), mass, Array<int>(context, 4)); }, "4 elements"));
  const DeviceVector<int> fixed(context, {0, 0, 0});
  const auto constant = Array<int>::borrow(context, static_cast<const int*>(fixed.data()), 3);
  EXPECT_TRUE(throws<UsageError>([&] { permute(array_of<int>({1, 0, 2}), mass, constant); }, "const memory"));
  EXPECT_THAT(mass.to_vector(), ElementsAre(10, 20, 30));
}

}  // namespace
}  // namespace lacuna::testing
