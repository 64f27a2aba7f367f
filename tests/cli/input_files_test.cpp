// How the command tells the formats apart, describes meshes, and guards its inputs.
#include <nlohmann/json.hpp>

#include "tests/cli/command.hpp"
#include "tests/io/reference_grid.hpp"
#include "tests/support/table.hpp"

namespace lacuna::testing {
namespace {

class InputFiles : public CommandFixture {
 protected:
  InputFiles() {
    write_file(folder / "a.mtx", matrix);
    write_file(folder / "a.off", "OFF\n4 4 0\n0 0 0\n2 0 0\n0 2 0\n0 0 1\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n");
  }

  std::string matrix = "%%MatrixMarket matrix array real general\n1 1\n2\n";
};

TEST_F(InputFiles, AreNeverOverwrittenUnderAnyName) {
  write_file(folder / "b.mtx", matrix);
  std::filesystem::create_symlink("a.mtx", folder / "link");
  ReferenceGrid::save(folder / "a.vdb", {ReferenceGrid("first"), ReferenceGrid("second")});
  const std::string volume = read_file(folder / "a.vdb");
  for (const char* arguments :
       {"solve a.mtx --output a.mtx", "solve a.mtx --output link", "solve link --output ./a.mtx",
        "solve a.mtx --rhs b.mtx --output b.mtx", "info a.mtx --image a.mtx", "diffuse a.vdb --output a.vdb",
        "diffuse a.vdb --image a.vdb", "diffuse a.off --output a.off"})
    EXPECT_TRUE(lacuna(arguments).failed("would destroy the input")) << arguments;
  EXPECT_EQ(read_file(folder / "a.mtx"), matrix);
  EXPECT_EQ(read_file(folder / "b.mtx"), matrix);
  EXPECT_EQ(read_file(folder / "a.vdb"), volume);
}

TEST_F(InputFiles, OfAnUnknownFormatGetTheListOfFormats) {
  write_file(folder / "notes.txt", "hello\n");
  for (const std::string command : {"info", "diffuse", "layouts", "solve"})
    EXPECT_TRUE(lacuna(command + " notes.txt").failed("notes.txt", "Matrix Market", "VDB", "STL", "Gmsh")) << command;
  EXPECT_TRUE(lacuna("diffuse a.mtx").failed("is a matrix", "VDB, OBJ"));
  EXPECT_TRUE(lacuna("solve a.off").failed("is a surface mesh", "Matrix Market"));
}

TEST_F(InputFiles, AreKnownByTheirContent) {
  std::filesystem::rename(folder / "a.off", folder / "shape.txt");
  EXPECT_TRUE(lacuna("diffuse shape.txt --voxel-size 0.5 --steps 0").succeeded());
  EXPECT_TRUE(lacuna("info /dev/stdin", "cat a.mtx |").succeeded());
}

TEST_F(InputFiles, InfoGivesTheAreaOrTheVolumeOfAMesh) {
  nlohmann::json facts = nlohmann::json::parse(lacuna("info a.off --json").out);
  EXPECT_NEAR(facts.at("area"), 4 + std::sqrt(6.0), 1e-14);
  facts.erase("area");
  EXPECT_EQ(facts,
            nlohmann::json::parse(R"({"points": 4, "triangles": 4, "lowest": [0, 0, 0], "highest": [2, 2, 1]})"));
  write_file(folder / "a.mesh",
             "MeshVersionFormatted 1\nVertices 4\n0 0 0 0\n3 0 0 0\n0 4 0 0\n0 0 1 0\nTetrahedra 1\n2 1 3 4 0\n");
  EXPECT_EQ(nlohmann::json::parse(lacuna("info a.mesh --json").out).at("volume"), 2);
  EXPECT_THAT(lacuna("info a.mesh").out, ::testing::HasSubstr("4 points, 1 tetrahedra"));
}

TEST_F(InputFiles, FromOtherProgramsGiveTheirKnownFigures) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  const std::filesystem::path forms = *test_data() / "file-forms";
  auto rows = read_table(forms / "expected.tsv");
  ASSERT_FALSE(rows.empty());
  for (auto& row : rows) {
    SCOPED_TRACE(row["file"]);
    const Outcome outcome = lacuna("info --json " + quoted(forms / row["file"]));
    EXPECT_TRUE(row["key"] == "refused" ? outcome.failed(row["file"]) : outcome.succeeded());
    if (outcome.status != 0) continue;
    const nlohmann::json facts = nlohmann::json::parse(outcome.out);
    const double expected = std::stod(row["value"]);
    EXPECT_NEAR((facts.contains("grids") ? facts["grids"].at(0) : facts).at(row["key"]), expected, 1e-8 * expected);
  }
}

TEST_F(InputFiles, EachSurfaceFormatServesEachCommand) {
  const std::array corners{"0 0 0", "2 0 0", "0 2 0", "0 0 1"};
  std::string obj;
  for (const char* corner : corners) obj += std::string("v ") + corner + "\n";
  std::string stl = "solid a\n";
  for (const std::array<int, 3> face : {std::array{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}}) {
    obj += "f";
    stl += "facet normal 0 0 0\nouter loop\n";
    for (const int corner : face) {
      obj += " " + std::to_string(corner + 1);
      stl += std::string("vertex ") + corners[corner] + "\n";
    }
    obj += "\n";
    stl += "endloop\nendfacet\n";
  }
  write_file(folder / "a.obj", obj);
  write_file(folder / "a.stl", stl + "endsolid a\n");
  for (const std::string file : {"a.obj", "a.stl"}) {
    EXPECT_NEAR(nlohmann::json::parse(lacuna("info --json " + file).out).at("area"), 4 + std::sqrt(6.0), 1e-14);
    EXPECT_TRUE(lacuna("diffuse --voxel-size 0.5 --steps 1 " + file).succeeded()) << file;
  }
}

}  // namespace
}  // namespace lacuna::testing
