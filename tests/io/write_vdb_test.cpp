#include <cmath>
#include <numeric>
#include <random>
#include <sstream>

#include "tests/io/vdb_fixture.hpp"

namespace lacuna::testing {
namespace {

using WriteVdb = VdbFixture;

TEST_F(WriteVdb, AVolumeComesBackAsItWas) {
  const ReferenceGrid grid = ReferenceGrid::sphere("ball", 24, 0.1F);
  grid.set_text("author", "someone");
  grid.use_frustum();
  const Volume<float> volume = load(grid);
  const ReferenceGrid saved = save(volume.values, volume.header);
  EXPECT_TRUE(saved.has_cells_of(grid));
  EXPECT_TRUE(saved.has_transform_of(grid));
  EXPECT_EQ(saved.leaf_count(), grid.leaf_count());
  EXPECT_EQ(saved.text("name"), "ball");
  EXPECT_EQ(saved.text("class"), "level set");
  EXPECT_EQ(saved.text("author"), "someone");
}

TEST_F(WriteVdb, EachElementOfAnArrayBecomesAnActiveCell) {
  std::vector<float> numbers(3 * 10 * 2);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const Array<float, 3> array(context, {3, 10, 2}, numbers);
  const auto held = context.statistics().bytes_held;
  write_vdb(output, array, {.name = "fog", .transform = VolumeTransform(0.5)});
  if (!on_cuda()) {
    EXPECT_EQ(context.statistics().bytes_held, held);
  }
  const ReferenceGrid saved = ReferenceGrid::load(output);
  ASSERT_EQ(saved.active_cells().size(), numbers.size());
  for (const auto& [x, y, z] : saved.active_cells()) EXPECT_EQ(saved.value({x, y, z}), 20 * x + 2 * y + z);
  EXPECT_EQ(saved.background(), 0);
  EXPECT_EQ(saved.text("name"), "fog");
  EXPECT_EQ(saved.to_world({2, 0, 0})[0], 1);

  write_vdb(output, array.transpose(), {.kind = VolumeKind::level_set});
  EXPECT_EQ(ReferenceGrid::load(output).value({1, 9, 2}), 59);
  EXPECT_EQ(ReferenceGrid::load(output).background(), 59);
}

TEST_F(WriteVdb, ArraysOfAnyTypeShareAFileWithFields) {
  const Array<Eigen::Vector3d, 3> wind(context, {2, 2, 9}, {.storage = Storage::separate});
  wind.write({1, 0, 8}, {1, 2, 3});
  const Volume<float> ball = load(ReferenceGrid::sphere("ball", 4, 1));
  write_vdb(output, {ball, {wind, {.name = "wind"}}, {Array<bool, 3>(context, {4, 0, 4}), {.name = "empty"}}});
  EXPECT_EQ(read_vdb<Eigen::Vector3d>(context, output).values.read({1, 0, 8}), Eigen::Vector3d(1, 2, 3));
  const Volume<bool> empty = read_vdb<bool>(context, output);
  EXPECT_EQ(empty.tree.active_count(empty.cells), 0);
  EXPECT_TRUE(throws<UsageError>([&] { write_vdb(output, Array<float, 3>()); }, "empty Array"));
}

TEST_F(WriteVdb, AGridReadFromHalfFloatsIsSavedInFull) {
  ReferenceGrid::save(input, {ReferenceGrid("fog")}, Format::half);
  const Volume<float> volume = read_vdb(context, input);
  volume.values.write({1, 2, 3}, 0.1F);
  const ReferenceGrid saved = save(volume.values, volume.header);
  EXPECT_EQ(saved.value({1, 2, 3}), 0.1F);
  EXPECT_EQ(saved.text("file_voxel_count"), "1");
}

TEST_F(WriteVdb, AnyLayoutKeepsItsValuesAndActivity) {
  using Nodes = std::vector<Node<3>>;
  const std::vector<std::function<void(Nodes&)>> steps{
      [](Nodes& nodes) { nodes.push_back(nodes.back().pointer({2, 3, 2})); },
      [](Nodes& nodes) { nodes.push_back(nodes.back().dense({3, 1, 3})); },
      [](Nodes& nodes) { nodes.push_back(nodes.back().bitmasked({2, 3, 3})); }};
  for (int shape = 0; shape < 27; ++shape) {
    Layout<3> layout({.origin = {-3, -1, -5}});
    Nodes nodes{layout.root()};
    for (const int digit : {1, 3, 9}) steps[shape / digit % 3](nodes);
    Volume<float> volume{.cells = nodes.back()};
    volume.values = volume.cells.place<float>("u", {.background = 2, .interior = -2});
    volume.tree = layout.finalize(context);

    std::mt19937 random(shape);
    volume.tree.deactivate(nodes[1], {0, -1, -1}, Inactive::interior);
    for (int count = 0; count < 12; ++count) {
      volume.values.write({static_cast<int>(random() % 8) - 3, -1, static_cast<int>(random() % 8) - 5}, count);
    }
    volume.tree.deactivate(volume.cells, {-2, -1, 2}, Inactive::interior);
    EXPECT_TRUE(agree(volume, save(volume.values), -6, 27)) << shape;
  }
}

TEST_F(WriteVdb, AnUnboundedLayoutKeepsItsValuesAndActivity) {
  Layout<3> layout;
  const Node<3> blocks = layout.root().hash();
  Volume<float> volume{.cells = blocks.bitmasked({4, 3, 5})};
  volume.values = volume.cells.place<float>("u", {.background = 2, .interior = -2});
  volume.tree = layout.finalize(context);
  volume.tree.deactivate(blocks, {1, -1, 0}, Inactive::interior);
  for (int step = -6; step < 12; ++step) volume.values.write({step, -1, step / 2}, step);
  EXPECT_TRUE(agree(volume, save(volume.values), -8, 16));
}

TEST_F(WriteVdb, AHeaderCanBeMadeByHand) {
  const Volume<float> volume = load(ReferenceGrid(""));
  const ReferenceGrid cubes = save(volume.values, {"smoke", VolumeKind::fog, VolumeTransform(0.25)});
  EXPECT_EQ(cubes.text("name"), "smoke");
  EXPECT_EQ(cubes.text("class"), "fog volume");
  EXPECT_EQ(cubes.transform_type(), "UniformScaleMap");
  EXPECT_EQ(cubes.to_world({4, 8, -4}), (Position{1, 2, -1}));

  const Eigen::Matrix<double, 3, 4> sheared{{1, 2, 0, 10}, {0, 1, 0, 20}, {0, 0, 3, 30}};
  EXPECT_EQ(save(volume.values, {.transform = VolumeTransform(sheared)}).to_world({1, 1, 1}), (Position{13, 21, 33}));
}

TEST_F(WriteVdb, ATransformNeedsAnInverse) {
  EXPECT_TRUE(throws<UsageError>([] { VolumeTransform{0.0}; }, "positive"));
  EXPECT_TRUE(throws<UsageError>([] { VolumeTransform{INFINITY}; }, "finite"));
  EXPECT_TRUE(throws<UsageError>([] { VolumeTransform{Eigen::Matrix<double, 3, 4>::Ones()}; }, "inverse"));
}

TEST_F(WriteVdb, AStreamGetsAWholeFileWhereverItStands) {
  const ReferenceGrid grid = ReferenceGrid::sphere("ball", 6, 1);
  std::ostringstream stream;
  stream << "abc";
  write_vdb(stream, load(grid).values);
  write_file(output, stream.str().substr(3));
  EXPECT_TRUE(ReferenceGrid::load(output).has_cells_of(grid));
}

TEST_F(WriteVdb, AFailureIsReportedAndLeavesTheOldFile) {
  Volume<float> volume = load(ReferenceGrid("fog"));
  std::ofstream closed;
  EXPECT_TRUE(throws<FileError>([&] { write_vdb(closed, volume.values); }, "cannot write"));
  EXPECT_TRUE(throws<FileError>([&] { write_vdb(folder / "absent/out.vdb", volume.values); }, "absent/out.vdb"));

  write_file(output, "old");
  volume.tree.destroy();
  EXPECT_TRUE(throws<UsageError>([&] { write_vdb(output, volume.values); }, "'fog'", "destroyed"));
  EXPECT_EQ(read_file(output), "old");
  EXPECT_EQ(folder.file_count(), 2);
}

}  // namespace
}  // namespace lacuna::testing
