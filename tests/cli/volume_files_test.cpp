// `info` on VDB files, and meshes in place of volumes.
#include <nlohmann/json.hpp>

#include <lacuna/io.hpp>

#include "tests/cli/command.hpp"
#include "tests/io/reference_grid.hpp"
#include "tests/support/table.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;
using Json = nlohmann::json;

class VolumeFiles : public CommandFixture {
 protected:
  [[nodiscard]] Json grids_of(const std::filesystem::path& path) const {
    const Outcome outcome = lacuna("info --json " + quoted(path));
    EXPECT_TRUE(outcome.succeeded());
    return Json::parse(outcome.out).at("grids");
  }

  std::string tetrahedron = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\n";
};

TEST_F(VolumeFiles, InfoGivesTheFactsOfEachGrid) {
  TestContext context;
  Layout<3> layout;
  const Node<3> cells = layout.root().hash().bitmasked(8);
  const auto wind = cells.place<Eigen::Vector3f>("wind", {.background = {1, 0, 0}});
  const auto label = cells.place<std::int64_t>("label");
  const auto wet = cells.place<bool>("wet");
  const Tree<3> tree = layout.finalize(context);
  wind.write({1, 2, 3}, {4, 5, 6});
  label.write({-9, 0, 0}, (std::int64_t{1} << 60) + 1);
  wet.write({1, 2, 3}, true);
  write_vdb(folder / "no extension", {{wind, {"wind", VolumeKind::staggered, VolumeTransform(0.5)}}, {label}, {wet}});

  Json grids = grids_of("no extension");
  grids[0].erase("bytes");
  EXPECT_EQ(grids[0], Json::parse(R"({"name": "wind", "type": "vec3s", "half": false, "class": "staggered",
    "active_cells": 2, "other_inactive_cells": 0, "sum": [5, 5, 6], "background": [1, 0, 0],
    "voxel_size": [0.5, 0.5, 0.5], "begin": [-9, 0, 0], "end": [2, 3, 4]})"));
  EXPECT_EQ(grids[1]["sum"].dump(), "1152921504606846977");
  EXPECT_EQ(grids[2]["sum"], 1);
  EXPECT_THAT(lacuna("info 'no extension'").out, HasSubstr("2 active"));
}

TEST_F(VolumeFiles, InfoCountsTheCellsOfTiles) {
  const ReferenceGrid box("box");
  box.fill({0, 0, 0}, 16, 2);
  ReferenceGrid::save(folder / "box.vdb", {box});
  EXPECT_EQ(grids_of("box.vdb")[0]["active_cells"], 4096);
  EXPECT_EQ(grids_of("box.vdb")[0]["sum"], 8192);
  ReferenceGrid::save(folder / "none.vdb", {});
  EXPECT_EQ(grids_of("none.vdb"), Json::array());
  write_file(folder / "text.vdb", "hello");
  EXPECT_TRUE(lacuna("info text.vdb").failed("not a VDB file"));
}

/// One number, or several in brackets.
Eigen::Vector3d numbers_in(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return std::strchr("()[],", letter) != nullptr; }, ' ');
  Eigen::Vector3d numbers = Eigen::Vector3d::Zero();
  std::istringstream(text) >> numbers.x() >> numbers.y() >> numbers.z();
  return numbers;
}

TEST_F(VolumeFiles, InfoAgreesWithOpenVdbOnFilesFromOtherPrograms) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  const std::filesystem::path volumes = *test_data() / "volumes";
  std::map<std::string, int> seen;
  for (auto& facts : read_table(volumes / "facts.tsv")) {
    SCOPED_TRACE(facts["file"]);
    const Json grid = grids_of(volumes / facts["file"]).at(seen[facts["file"]]++);
    EXPECT_EQ(grid.at("name"), facts["grid"]);
    EXPECT_EQ(grid.at("type"), facts["type"]);
    EXPECT_EQ(grid.at("half"), facts["half"] == "True");
    ASSERT_EQ(grid.contains("skipped"), facts["sum_active"] == "-");
    if (grid.contains("skipped")) continue;
    EXPECT_EQ(grid.at("class"), facts["class"]);
    EXPECT_EQ(grid.at("active_cells").dump(), facts["active_voxels"]);
    EXPECT_EQ(numbers_in(grid.at("background").dump()), numbers_in(facts["background"]));
    EXPECT_TRUE(numbers_in(grid.at("voxel_size").dump()).isApprox(numbers_in(facts["voxel_size"]), 1e-12));
    EXPECT_TRUE(numbers_in(grid.at("sum").dump()).isApprox(numbers_in(facts["sum_active"]), 1e-9)) << grid.at("sum");
  }
  EXPECT_GE(seen.size(), 5);
}

TEST_F(VolumeFiles, DiffuseTakesTheLevelSetOfAMesh) {
  write_file(folder / "MESH.OBJ", tetrahedron + "f 2 3 4\n");
  ASSERT_TRUE(lacuna("diffuse MESH.OBJ --voxel-size 0.05 --steps 0 --output out.vdb").succeeded());
  const ReferenceGrid grid = ReferenceGrid::load(folder / "out.vdb");
  EXPECT_EQ(grid.text("class"), "level set");
  EXPECT_NEAR(grid.value({5, 5, 1}), -0.05, 1e-6);
  EXPECT_NEAR(grid.value({5, 5, -2}), 0.1, 1e-6);
}

TEST_F(VolumeFiles, LayoutsTakesAMesh) {
  LACUNA_ONLY_ON(Device::cpu);
  write_file(folder / "mesh.obj", tetrahedron + "f 2 3 4\n");
  EXPECT_THAT(lacuna("layouts mesh.obj --voxel-size 0.5").out, HasSubstr("surface: "));
}

TEST_F(VolumeFiles, AnOpenMeshAndAnOptionForTheOtherKindOfFileAreErrors) {
  write_file(folder / "open.obj", tetrahedron);
  EXPECT_TRUE(lacuna("diffuse open.obj --voxel-size 0.2 --output out.vdb").failed("3 open edges", "--allow-holes"));
  EXPECT_EQ(folder.file_count(), 1);
  const Outcome outcome = lacuna("diffuse open.obj --voxel-size 0.2 --steps 0 --allow-holes");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("3 open edges"));
  EXPECT_TRUE(lacuna("diffuse open.obj --grid u").failed("--grid needs a VDB file"));
  EXPECT_TRUE(lacuna("diffuse open.obj --voxel-size -1").failed("positive"));
  ReferenceGrid::save(folder / "in.vdb", {});
  EXPECT_TRUE(lacuna("diffuse in.vdb --voxel-size 1").failed("--voxel-size needs a mesh"));
}

}  // namespace
}  // namespace lacuna::testing
