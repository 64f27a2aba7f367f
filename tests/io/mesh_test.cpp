#include <Eigen/LU>

#include <regex>

#include <lacuna/io/mesh.hpp>

#include "tests/io/binary_numbers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

const std::string obj =
    "# a square\nmtllib a.mtl\nv 0 0 0\nv 1 0 0 1\nv 1 1 0\nv 0 1.5e0 0 0.2 0.3 0.4\nvn 0 0 1\ng all\n"
    "f 1/1/1 2//1 3/2 4 # a quad\nf -1 -2 \\\n -4\n";

const std::string gmsh2 =
    "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n3 1 \"body\"\n$EndPhysicalNames\n"
    "$Nodes\n4\n10 0 0 0\n30 1 0 0\n20 0 1.5 0\n7 0 0 1\n$EndNodes\n"
    "$Elements\n2\n1 2 2 1 1 10 30 20\n2 4 2 1 1 7 10 30 20\n$EndElements\n";

const std::string gmsh4 =
    "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n0 0 0 1\n1 0 0 0 1 1 1 0 0\n$EndEntities\n"
    "$Nodes\n2 4 7 30\n2 1 1 2\n10\n30\n0 0 0 0.5 0.5\n1 0 0 0.1 0.2\n3 1 0 2\n20\n7\n0 1.5 0\n0 0 1\n$EndNodes\n"
    "$Elements\n2 2 1 2\n2 1 2 1\n1 10 30 20\n3 1 4 1\n2 7 10 30 20\n$EndElements\n";

const std::string medit =
    "# a comment\nMeshVersionFormatted 2\nDimension\n3\nVertices 4\n0 0 0 1\n1 0 0 1\n0 1.5 0 1 0 0 1 2\n"
    "Triangles\n1\n1 2 3 0\nHexahedra 0\nTetrahedra\n1\n4 1 2 3 9\nEnd\n";

std::string replaced(const std::string& text, const std::string& pattern, const std::string& by) {
  return std::regex_replace(text, std::regex(pattern), by);
}

/// The text, and the same as other programs would save it.
std::vector<std::string> spellings(const std::string& text) {
  std::string capitals = text;
  std::ranges::transform(text, capitals.begin(), [](unsigned char c) { return std::toupper(c); });
  return {text,     "\xEF\xBB\xBF" + replaced(text, "\n", "\r\n"), replaced(text, " ", "\t "),
          capitals, replaced(text, "1\\.5(e0)?", "+.15D+01"),      "\n" + text.substr(0, text.size() - 1)};
}

class Meshes : public ::testing::Test {
 protected:
  std::filesystem::path saved(const std::string& text) {
    write_file(folder / "mesh", text);
    return folder / "mesh";
  }

  void expect_refused(const std::string& text, const std::string& cause) {
    EXPECT_TRUE(throws<FileError>([&] { (void)read_tetrahedra(saved(text)); }, "line", cause));
  }

  ScratchFolder folder;
};

TEST_F(Meshes, AnObjsPolygonsBecomeTriangles) {
  for (const std::string& text : spellings(obj)) {
    const TriangleMesh mesh = read_obj(saved(text));
    ASSERT_EQ(mesh.points.size(), 4);
    EXPECT_EQ(mesh.points[3], Eigen::Vector3d(0, 1.5, 0));
    EXPECT_THAT(mesh.elements,
                ElementsAre(Eigen::Vector3i(0, 1, 2), Eigen::Vector3i(0, 2, 3), Eigen::Vector3i(3, 2, 0)));
  }
}

TEST_F(Meshes, ABadObjIsRefusedWithItsLine) {
  const std::vector<std::array<std::string, 2>> cases{
      {"f 1 2 5", "corner 5"}, {"f 0 1 2", "corner 0"}, {"f 1 2 -5", "corner -5"}, {"f 1 2", "2 corners"},
      {"v 1", "a coordinate"}, {"v 1,5 2 3", "'1,5'"},  {"v nan 0 0", "'nan'"},    {"surf 0 1 0 1 1 2 3 4", "'surf'"}};
  for (const auto& each : cases)
    EXPECT_TRUE(throws<FileError>([&] { (void)read_obj(saved(obj + each[0])); }, "line 12", each[1]));
  EXPECT_TRUE(throws<FileError>([&] { (void)read_obj(folder / "missing.obj"); }, "missing.obj"));
}

TEST_F(Meshes, AWrittenObjReadsBackExactly) {
  const TriangleMesh mesh{{{0.1, 1e-300, -1.0 / 3}, {1e17, 2, 3}, {4, 5, 6}}, {{2, 0, 1}}};
  for (const char* name : {"a.obj", "a.obj.gz"}) {
    write_obj(folder / name, mesh);
    EXPECT_EQ(read_obj(folder / name).points, mesh.points);
    EXPECT_EQ(read_obj(folder / name).elements, mesh.elements);
  }
  EXPECT_THAT(read_file(folder / "a.obj"), ::testing::EndsWith("v 4 5 6\nf 3 1 2\n"));
  EXPECT_TRUE(throws<UsageError>([&] { write_obj(folder / "b.obj", {mesh.points, {{0, 1, 3}}}); }, "triangle 0"));
  EXPECT_TRUE(throws<UsageError>([&] { write_obj(folder / "b.obj", {{{0, NAN, 0}}, {}}); }, "point 0"));
  EXPECT_EQ(folder.file_count(), 2);
}

TEST_F(Meshes, EachFormatOfTetrahedraGivesTheSameMesh) {
  for (const std::string& file : {gmsh2, gmsh4, medit}) {
    for (const std::string& text : spellings(file)) {
      const TetrahedralMesh mesh = read_tetrahedra(saved(text));
      EXPECT_THAT(mesh.points, ElementsAre(Eigen::Vector3d(0, 0, 0), Eigen::Vector3d(1, 0, 0),
                                           Eigen::Vector3d(0, 1.5, 0), Eigen::Vector3d(0, 0, 1)));
      EXPECT_THAT(mesh.elements, ElementsAre(Eigen::Vector4i(3, 0, 1, 2)));
    }
  }
}

/// The meshes of `gmsh2` and `gmsh4`, with the parameters of nodes on a surface. `Count` is the writer's size_t.
template <class Count>
std::vector<std::string> binary_gmsh(std::endian order) {
  const auto counts = [&](auto... numbers) { return binary(order, static_cast<Count>(numbers)...); };
  const std::string format_end = binary(order, 1) + "\n$EndMeshFormat\n$Entities\n" + counts(10, 13) + "$EndEntities\n";
  return {"$MeshFormat\n2.2 1 8\n" + format_end + "$ParametricNodes\n4\n" +
              binary(order, 10, 0.0, 0.0, 0.0, 0, 1, 30, 1.0, 0.0, 0.0, 1, 1, 0.5, 20, 0.0, 1.5, 0.0, 2, 1, 0.5, 0.5, 7,
                     0.0, 0.0, 1.0, 3, 1) +
              "\n$EndParametricNodes\n$Elements\n2\n" +
              binary(order, 2, 1, 1, 1, 5, 10, 30, 20, 4, 1, 0, 2, 7, 10, 30, 20) + "$EndElements\n",
          "$MeshFormat\n4.1 1 " + std::to_string(sizeof(Count)) + "\n" + format_end + "$Nodes\n" + counts(2, 4, 7, 30) +
              binary(order, 2, 1, 1) + counts(1, 10) + binary(order, 0.0, 0.0, 0.0, 0.5, 0.5, 3, 1, 0) +
              counts(3, 30, 20, 7) + binary(order, 1.0, 0.0, 0.0, 0.0, 1.5, 0.0, 0.0, 0.0, 1.0) +
              "\n$EndNodes\n$Elements\n" + counts(2, 2, 1, 2) + binary(order, 2, 1, 2) + counts(1, 1, 10, 30, 20) +
              binary(order, 3, 1, 4) + counts(1, 2, 7, 10, 30, 20) + "\n$EndElements\n"};
}

TEST_F(Meshes, BinaryGmshGivesTheSameMeshAsText) {
  const TetrahedralMesh expected = read_tetrahedra(saved(gmsh2));
  for (const auto& files :
       {binary_gmsh<std::uint64_t>(std::endian::little), binary_gmsh<std::uint32_t>(std::endian::big)}) {
    for (const std::string& file : files) {
      EXPECT_EQ(read_tetrahedra(saved(file)).points, expected.points);
      EXPECT_EQ(read_tetrahedra(saved(file)).elements, expected.elements);
      for (std::size_t length = 0; length + 1 < file.size(); length += 7)
        ASSERT_TRUE(throws<FileError>([&] { (void)read_tetrahedra(saved(file.substr(0, length))); })) << length;
    }
  }
}

TEST_F(Meshes, AGmshElementInTwoGroupsCountsOnceAndCommentsMayComeFirst) {
  const std::string twice = replaced(gmsh2, "Elements\n2\n", "Elements\n3\n3 4 2 2 1 7 10 30 20\n");
  EXPECT_THAT(read_tetrahedra(saved("$Comments\nhello\n$EndComments\n" + twice)).elements,
              ElementsAre(Eigen::Vector4i(3, 0, 1, 2)));
}

TEST_F(Meshes, WhatCannotBeReadWholeIsRefused) {
  expect_refused("", "empty");
  expect_refused(obj, "no Gmsh or Medit file");
  expect_refused(replaced(gmsh4, "4.1 0", "4 0"), "version");
  expect_refused(replaced(gmsh2, "2 4 2 1 1 7", "2 11 2 1 1 7"), "type 11");
  expect_refused(replaced(gmsh2, "2 4 2 1 1 7", "2 4 2 1 1 8"), "corner 8");
  expect_refused(replaced(gmsh2, "20 0 1.5", "10 0 1.5"), "two nodes have the tag 10");
  expect_refused(replaced(gmsh2, "Elements\n2", "Elements\n1"), "longer than");
  expect_refused(replaced(gmsh2, "Nodes\n4", "Nodes\n1000000000000000"), "'$EndNodes'");
  for (const std::string solids : {"hexahedra", "hexaedra", "polyhedraheaders", "tetrahedrap2", "novelties"})
    expect_refused(replaced(medit, "Hexahedra 0", solids + " 1"), "'" + solids + "'");
  expect_refused(replaced(medit, "4 1 2 3 9", "5 1 2 3 9"), "from 1 to 4");
  expect_refused(replaced(medit, "Vertices 4", "Vertices 3"), "longer than");
  expect_refused(replaced(medit, "1\n4 1 2 3 9", "0"), "no tetrahedra");
}

TEST_F(Meshes, AFileThatIsCutShortIsRefused) {
  for (const std::string& text : {gmsh2, gmsh4, medit}) {
    const std::size_t whole = text.size() - (text == medit ? 5 : 1);
    for (std::size_t length = 0; length < whole; ++length) expect_refused(text.substr(0, length), "");
  }
}

double volume_of(const TetrahedralMesh& mesh) {
  double volume = 0;
  for (const Eigen::Vector4i& corners : mesh.elements) {
    Eigen::Matrix3d edges;
    for (int k = 0; k < 3; ++k) edges.col(k) = mesh.points[corners[k + 1]] - mesh.points[corners[0]];
    volume += std::abs(edges.determinant()) / 6;
  }
  return volume;
}

TEST(RealMeshes, HaveTheirCountsAndVolume) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  const std::filesystem::path folder = *test_data() / "meshes";
  const auto counts = [](const auto& mesh) { return std::array{mesh.points.size(), mesh.elements.size()}; };
  EXPECT_THAT(counts(read_obj(folder / "blub.obj")), ElementsAre(10786, 21568));
  EXPECT_THAT(counts(read_obj(folder / "spot.obj")), ElementsAre(829, 1654));
  EXPECT_THAT(counts(read_obj(folder / "wingnut.obj")), ElementsAre(3047, 6090));
  EXPECT_THAT(counts(read_tetrahedra(folder / "sphere5K.msh")), ElementsAre(7034, 27792));
  EXPECT_NEAR(volume_of(read_tetrahedra(folder / "square_beam.mesh")), 20 * 20 * 100, 1e-6);
}

}  // namespace
}  // namespace lacuna::testing
