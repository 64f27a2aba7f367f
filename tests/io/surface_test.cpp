// OBJ, PLY, STL and OFF, and the triangles that their polygons become.
#include <Eigen/Geometry>

#include <sstream>

#include <lacuna/io/mesh.hpp>

#include "tests/io/binary_numbers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

class Surfaces : public ::testing::Test {
 protected:
  TriangleMesh read(const std::string& bytes, const std::string& name = "surface") const {
    write_file(folder / name, bytes);
    return read_triangles(folder / name);
  }

  ::testing::AssertionResult refused(const std::string& bytes, const std::string& cause) const {
    return throws<FileError>([&] { read(bytes); }, "surface", cause);
  }

  /// Twice the area of each triangle, along its normal.
  static std::vector<Eigen::Vector3d> normals_of(const TriangleMesh& mesh) {
    std::vector<Eigen::Vector3d> normals;
    normals.reserve(mesh.elements.size());
    for (const Eigen::Vector3i& corners : mesh.elements) {
      const Eigen::Vector3d& first = mesh.points.at(corners[0]);
      normals.push_back((mesh.points.at(corners[1]) - first).cross(mesh.points.at(corners[2]) - first));
    }
    return normals;
  }

  static double area_of(const TriangleMesh& mesh) {
    double area = 0;
    for (const Eigen::Vector3d& normal : normals_of(mesh)) area += normal.norm() / 2;
    return area;
  }

  /// A rectangle of 2 by 0.1 in each format.
  static std::vector<std::string> rectangles() {
    const std::string points = "0 0 0\n2 0 0\n2 0.1 0\n0 0.1 0\n";
    const std::string properties =
        " 1.0\ncomment a note\nelement vertex 4\nproperty double x\nproperty double y\nproperty short z\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n";
    std::vector<std::string> files{
        "v 0 0 0\nv 2 0 0\nv 2 0.1 0\nv 0 0.1 0\nf 1 2 3 4\n", "OFF\n4 1 0\n" + points + "4 0 1 2 3\n",
        "ply\nformat ascii" + properties + points + "4 0 1 2 3\n",
        "solid a name\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 2 0 0\nvertex 2 0.1 0\nendloop\nendfacet\n"
        "endsolid a name\nSOLID\nfacet normal -nan 1.#IND 0\n outer loop\nvertex -0 0 0\nvertex 2 0.1 0\n"
        "vertex 0 0.1 0\nendloop\nendfacet\nendsolid\n"};
    for (const std::endian order : {std::endian::little, std::endian::big}) {
      constexpr std::int16_t z = 0;
      files.push_back(std::string("ply\nformat binary_") + (order == std::endian::big ? "big" : "little") + "_endian" +
                      properties + binary(order, 0.0, 0.0, z, 2.0, 0.0, z, 2.0, 0.1, z, 0.0, 0.1, z, '\4', 0, 1, 2, 3));
    }
    return files;
  }

  static std::string binary_stl(std::string header, int count) {
    header.resize(80, ' ');
    return header + binary(std::endian::little, count, 0.0F, 0.0F, 1.0F, 0.0F, 0.0F, 0.0F, 3.0F, 0.0F, 0.0F, 0.0F, 4.0F,
                           0.0F, std::int16_t{0});
  }

  ScratchFolder folder;
};

TEST_F(Surfaces, EachFormatGivesTheSameMeshWithEveryDigit) {
  for (const std::string& file : rectangles()) {
    const TriangleMesh mesh = read(file);
    EXPECT_THAT(mesh.points, ElementsAre(Eigen::Vector3d(0, 0, 0), Eigen::Vector3d(2, 0, 0), Eigen::Vector3d(2, 0.1, 0),
                                         Eigen::Vector3d(0, 0.1, 0)))
        << file;
    EXPECT_THAT(mesh.elements, ElementsAre(Eigen::Vector3i(0, 1, 2), Eigen::Vector3i(0, 2, 3)));
  }
}

TEST_F(Surfaces, AFileWithCountsIsRefusedIfItIsCutShort) {
  const std::vector<std::string> files = rectangles();
  for (const std::string& file : {files[1], files[2], files[4], binary_stl("solid", 1)}) {
    for (std::size_t length = 0; length + 1 < file.size(); ++length)
      ASSERT_TRUE(refused(file.substr(0, length), "")) << file.substr(0, length);
  }
  EXPECT_TRUE(refused(files[3].substr(0, files[3].find("endsolid")), "cut short"));
  for (const std::string& file : {files[1], files[2], files[4]})
    EXPECT_TRUE(refused(file + "3 0 1 2\n", "longer than"));
}

TEST_F(Surfaces, ABinaryStlMayBeginWithAnything) {
  for (const char* header : {"solid part", "", "OFF", "v 1"}) EXPECT_EQ(area_of(read(binary_stl(header, 1))), 6);
  EXPECT_TRUE(throws<FileError>([&] { read(binary_stl("", 0), "a.STL"); }, "more triangles than"));
  EXPECT_TRUE(throws<FileError>([&] { read(binary_stl("", 2), "a.stl"); }, "cut short"));
}

TEST_F(Surfaces, AnObjMayBeFlatContinuedOrMixedWithCurves) {
  const std::string square = "v 0 0\nv 1 0\nv 1 1\nv 0 1\n";
  EXPECT_EQ(read(square).points.at(2), Eigen::Vector3d(1, 1, 0));
  for (const std::string& file :
       {square + "f 1 2\\\n3 4\n", "f 1 2 3 4\n" + square, "# C:\\\n" + square + "g a \\\nb\nf 1 2 3 4",
        square + "cstype bspline\ndeg 1\ncurv 0 1 1 2\nparm u 0 0 1 1\nend\nshadow_obj a.obj\nf 1 2 3 4\n"})
    EXPECT_EQ(area_of(read(file)), 1) << file;
  EXPECT_EQ(read("v 1 2 \\\n3\n").points.at(0), Eigen::Vector3d(1, 2, 3));
}

TEST_F(Surfaces, APlyMayHaveOtherElementsAndStrips) {
  const TriangleMesh mesh = read(
      "ply\nformat ascii 1.0\nelement tristrips 1\nproperty list int int vertex_indices\nelement edge 1\n"
      "property list uchar float weights\nelement vertex 4\nproperty float y\nproperty uchar red\nproperty float x\n"
      "property int z\nend_header\n8 0 1 2 3 -1 0 1 2\n2 0.5 0.5\n0 9 0 7\n0 9 2 7\n1 9 0 7\n1 9 2 7\n");
  EXPECT_THAT(normals_of(mesh), ::testing::AllOf(::testing::SizeIs(3), ::testing::Each(Eigen::Vector3d(0, 0, 2))));
}

TEST_F(Surfaces, APlyThatWouldLoseFacesOrAnAxisIsRefused) {
  std::string file = rectangles()[2];
  EXPECT_TRUE(refused(std::string(file).replace(file.find("face"), 4, "quad"), "'quad'"));
  EXPECT_TRUE(refused(file.replace(file.find("short z"), 7, "short height"), "x, y and z"));
}

TEST_F(Surfaces, AnOffMayHaveColorsAndItsCountsOnTheFirstLine) {
  for (const std::string start : {"COFF 3 1 3\n", "# note\nOFF3 1 3\n", "NOFF\n\n3 1\n"})
    EXPECT_EQ(area_of(read(start + "0 0 0 1 1 1\n3 0 0 1 1 1\n0 4 0 1 1 1\n3 0 1 2 0.5 0.5 0.5\n")), 6) << start;
  EXPECT_TRUE(refused("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 3\n", "from 0 to 2"));
}

TEST_F(Surfaces, AConcavePolygonIsCoveredOnceFromAnyCornerInAnyPlaneAndAtAnyScale) {
  const std::vector<Eigen::Vector2d> letter_u{{0, 0}, {3, 0}, {3, 3}, {2, 3}, {2, 1}, {1, 1}, {1, 3}, {0, 3}};
  for (const double scale : {1e-60, 1.0, 1e60}) {
    for (int first = 0; first < 8; ++first) {
      const Eigen::Matrix3d turn = Eigen::AngleAxisd(first, Eigen::Vector3d(1, 2, 2) / 3).toRotationMatrix();
      std::ostringstream file;
      file.precision(17);
      for (int k = 0; k < 8; ++k)
        file << "v " << (scale * turn.leftCols<2>() * letter_u[(first + k) % 8]).transpose() << '\n';
      const TriangleMesh mesh = read(file.str() + "f 1 2 3 4 5 6 7 8\n");
      EXPECT_EQ(mesh.points.size(), 8);
      EXPECT_NEAR(area_of(mesh) / scale / scale, 7, 1e-12);
      for (const Eigen::Vector3d& normal : normals_of(mesh)) EXPECT_GE(normal.dot(turn.col(2)) / scale / scale, -1e-12);
    }
  }
}

TEST_F(Surfaces, APolygonMayHaveASeamToAHoleOrCrossItself) {
  const TriangleMesh frame = read("v 0 0\nv 3 0\nv 3 3\nv 0 3\nv 1 1\nv 1 2\nv 2 2\nv 2 1\nf 1 2 3 4 1 5 6 7 8 5\n");
  EXPECT_EQ(area_of(frame), 8);
  EXPECT_EQ(frame.points.size(), 8);
  const TriangleMesh bow_tie = read("v 0 0\nv 2 2\nv 2 0\nv 0 2\nf 1 2 3 4\n");
  EXPECT_EQ(area_of(bow_tie), 2);
  EXPECT_EQ(bow_tie.points.back(), Eigen::Vector3d(1, 1, 0));
}

TEST_F(Surfaces, AnEmptyFileIsRefusedAndAnEmptyMeshReadsBack) {
  EXPECT_TRUE(refused("", "empty"));
  EXPECT_TRUE(refused("hello\n", "OBJ, PLY, STL or OFF"));
  write_obj(folder / "none.obj", {});
  EXPECT_TRUE(read_obj(folder / "none.obj").points.empty());
}

}  // namespace
}  // namespace lacuna::testing
