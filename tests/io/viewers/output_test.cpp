// What the files hold is checked by readers_test.py.
#include <cmath>

#include <lacuna/core/struct.hpp>
#include <lacuna/io.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

struct Grain {
  float mass;
  Eigen::Vector3f position;
};
LACUNA_STRUCT(Grain, mass, position);

namespace lacuna::testing {
namespace {

class Outputs : public ::testing::Test {
 protected:
  std::string bytes_of(const MeshOutput& mesh) {
    write_vtu(folder / "a.vtu", mesh);
    return read_file(folder / "a.vtu");
  }

  template <class... Phrases>
  ::testing::AssertionResult refuses(const MeshOutput& mesh, const Phrases&... phrases) {
    return throws<UsageError>([&] { write_vtu(folder / "a.vtu", mesh); }, "a.vtu", phrases...);
  }

  template <class... Phrases>
  ::testing::AssertionResult refuses_grid(const GridOutput& grid, const Phrases&... phrases) {
    return throws<UsageError>([&] { write_vti(folder / "a.vti", grid); }, "a.vti", phrases...);
  }

  TestContext context;
  ScratchFolder folder;
  std::vector<Eigen::Vector3f> points{{0, 0, 1}, {2, 0, 3}, {0, 4, 5}};
  std::vector<Eigen::Vector3i> triangle{{2, 0, 1}};
  std::vector<float> masses{6, 7, 8};
};

TEST_F(Outputs, EachKindOfSourceGivesTheSameFile) {
  const std::string expected = bytes_of({.points = points, .cells = triangle, .point_values = {{"mass", masses}}});
  EXPECT_EQ(bytes_of({.points = Array<Eigen::Vector3f>(context, points, {.storage = Storage::separate}),
                      .cells = Array<Eigen::Vector3i>(context, triangle),
                      .point_values = {{"mass", Array<float, 2>(context, {1, 3}, masses)}}}),
            expected);
  EXPECT_EQ(bytes_of({.points = Eigen::MatrixXf{{0, 0, 1}, {2, 0, 3}, {0, 4, 5}},
                      .cells = std::vector<std::array<std::size_t, 3>>{{2, 0, 1}},
                      .point_values = {{"mass", Eigen::VectorXf::LinSpaced(3, 6, 8)}}}),
            expected);
  const Array<Grain> grains(context, std::vector<Grain>{{6, points[0]}, {7, points[1]}, {8, points[2]}});
  EXPECT_EQ(bytes_of({.points = grains.member(&Grain::position),
                      .cells = Array<int, 2>(context, {3, 1}, std::vector{2, 0, 1}).transpose(),
                      .point_values = {{"mass", grains.member(&Grain::mass)}}}),
            expected);
}

TEST_F(Outputs, AnArrayIsReadWhenTheFileIsWritten) {
  const Array<float> mass(context, 3);
  const MeshOutput mesh{.points = points, .point_values = {{"mass", mass}}};
  mass.assign(masses);
  EXPECT_EQ(bytes_of(mesh), bytes_of({.points = points, .point_values = {{"mass", masses}}}));
}

TEST_F(Outputs, FourCornersInAPlaneAreAQuadrilateral) {
  const std::vector<Eigen::Vector4i> cell{{0, 1, 2, 3}};
  const Eigen::MatrixXd corners{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}};
  EXPECT_EQ(bytes_of({.points = corners.leftCols(2), .cells = cell}),
            bytes_of({.points = corners, .cells = cell, .quadrilaterals = true}));
}

TEST_F(Outputs, APlyFileReadsBackEvenIfCompressed) {
  for (const char* name : {"a.ply", "a.ply.gz"}) {
    write_ply(
        folder / name,
        {.points = points, .cells = triangle, .cell_values = {{"n", triangle}}, .point_colors = to_colors(masses)});
    const TriangleMesh mesh = read_triangles(folder / name);
    EXPECT_EQ(mesh.points.at(2), Eigen::Vector3d(0, 4, 5));
    EXPECT_EQ(mesh.elements, triangle);
  }
}

TEST_F(Outputs, ABadMeshIsRefusedByNameAndLeavesTheOldFile) {
  const std::string old = bytes_of({.points = points});
  EXPECT_TRUE(refuses({.points = masses}, "2 or 3 coordinates"));
  EXPECT_TRUE(refuses({.points = Eigen::MatrixXd{{0, 0}, {0, INFINITY}}}, "point 1 is not finite"));
  EXPECT_TRUE(refuses({.points = points, .cells = Eigen::MatrixXi{{0, 1}, {2, 3}}}, "cell 1", "corner 3", "3 points"));
  EXPECT_TRUE(refuses({.points = points, .cells = Eigen::MatrixXi{{-1, 1}}}, "corner -1"));
  EXPECT_TRUE(refuses({.points = points, .cells = std::vector{0, 1, 2}}, "2, 3, 4 or 8 corners"));
  EXPECT_TRUE(refuses({.points = points, .cells = points}, "integers"));
  EXPECT_TRUE(refuses({.points = points, .cells = triangle, .quadrilaterals = true}, "quadrilaterals"));
  EXPECT_TRUE(refuses({.points = points, .cells = triangle, .cell_values = {{"m", masses}}}, "\"m\" has 3", "1 cells"));
  EXPECT_TRUE(refuses({.points = points, .point_values = {{"m", masses}, {"m", points}}}, "two values named \"m\""));
  EXPECT_TRUE(refuses({.points = points, .point_values = {{"", masses}}}, "empty name"));
  EXPECT_TRUE(refuses({.points = points, .point_values = {{"a\nb", masses}}}, "control character"));
  EXPECT_TRUE(refuses({.points = points, .point_colors = masses}, "point_colors", "to_colors"));
  EXPECT_TRUE(refuses({.points = points, .point_colors = points}, "color 1", "from 0 to 1"));
  EXPECT_EQ(read_file(folder / "a.vtu"), old);
  EXPECT_TRUE(throws<UsageError>([&] { write_vtu(folder / "a.vtk", {.points = points}); }, "ends in .vtu"));
  EXPECT_TRUE(throws<FileError>([&] { write_vtu(folder / "absent/a.vtu", {.points = points}); }, "absent/a.vtu"));
  EXPECT_EQ(folder.file_count(), 1);
}

TEST_F(Outputs, WhatPlyCannotHoldIsRefused) {
  const auto writing = [&](const MeshOutput& mesh) { return [this, mesh] { write_ply(folder / "a.ply", mesh); }; };
  EXPECT_TRUE(throws<UsageError>(writing({.points = points, .cells = Eigen::MatrixXi{{0, 1}}}), "write_vtu"));
  EXPECT_TRUE(throws<UsageError>(writing({.points = points, .point_values = {{"a b", masses}}}), "space"));
  EXPECT_TRUE(throws<UsageError>(writing({.points = points, .point_values = {{"x", masses}}}), "named \"x\""));
  const std::vector<std::int64_t> large(3, std::int64_t{1} << 31);
  EXPECT_TRUE(throws<UsageError>(writing({.points = points, .point_values = {{"id", large}}}), "\"id\"", "32 bits"));
  EXPECT_EQ(folder.file_count(), 0);
}

TEST_F(Outputs, ABadGridIsRefusedByName) {
  const Array<float, 2> u(context, {2, 3});
  EXPECT_TRUE(refuses_grid({}, "point_values or cell_values"));
  EXPECT_TRUE(refuses_grid({.point_values = {{"u", u}}, .cell_values = {{"v", u}}}, "2 x 3 cells", "2 x 3 points"));
  EXPECT_TRUE(refuses_grid({.cell_values = {{"u", u}, {"v", u.transpose()}}}, "\"v\" has 3 x 2"));
  EXPECT_TRUE(refuses_grid({.cell_values = {{"u", Array<float, 4>(context, 2)}}}, "1 to 3 axes"));
  EXPECT_TRUE(refuses_grid({.cell_values = {{"u", Array<float>(context, 0)}}}, "not empty"));
  EXPECT_TRUE(refuses_grid({.cell_values = {{"u", u}}, .spacing = {0.5}}, "spacing (0.5, 0)"));
  EXPECT_TRUE(refuses_grid({.cell_values = {{"u", u}}, .origin = {NAN}}, "origin"));
}

TEST_F(Outputs, ASeriesListsOnlyTheFramesThatItTook) {
  EXPECT_TRUE(throws<UsageError>([&] { VtkSeries(folder / "run"); }, ".pvd"));
  VtkSeries series(folder / "run.pvd");
  const MeshOutput mesh{.points = points};
  series.write_vtu(-1, mesh);
  EXPECT_TRUE(throws<UsageError>([&] { series.write_vtu(-1, mesh); }, "too early"));
  EXPECT_TRUE(throws<UsageError>([&] { series.write_vtu(NAN, mesh); }, "nan"));
  EXPECT_TRUE(throws<UsageError>([&] { series.write_vti(3, {.cell_values = {{"m", masses}}}); }, ".vtu frames"));
  EXPECT_TRUE(throws<UsageError>([&] { series.write_vtu(3, {.points = masses}); }, "coordinates"));
  series.write_vtu(2.5, mesh);
  EXPECT_THAT(read_file(folder / "run.pvd"), ::testing::HasSubstr(R"(timestep="2.5" file="run_00001.vtu")"));
  EXPECT_EQ(folder.file_count(), 3);
  EXPECT_EQ(read_file(folder / "run_00001.vtu"), bytes_of(mesh));
}

}  // namespace
}  // namespace lacuna::testing
