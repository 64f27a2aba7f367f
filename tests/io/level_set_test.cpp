#include <gmock/gmock.h>

#include <lacuna/io.hpp>
#include <lacuna/spatial/level_set.hpp>

#include "tests/spatial/meshes/shapes.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

class LevelSet : public ::testing::Test {
 protected:
  /// From -1 to 1. Its faces share no points, and do not agree on which side is out.
  LevelSet() {
    for (int axis = 0; axis < 3; ++axis) {
      for (const double side : {-1, 1}) {
        const int first = static_cast<int>(cube.points.size());
        for (int corner = 0; corner < 4; ++corner) {
          Eigen::Vector3d& point = cube.points.emplace_back();
          point[axis] = side;
          point[(axis + 1) % 3] = corner % 2 == 0 ? -1 : 1;
          point[(axis + 2) % 3] = corner < 2 ? -1 : 1;
        }
        cube.elements.emplace_back(first, first + 1, first + 2);
        cube.elements.emplace_back(first + 2, first + 1, first + 3);
      }
    }
  }

  template <class E = UsageError>
  ::testing::AssertionResult refused(const LevelSetOptions& options, const std::string& phrase) {
    return throws<E>([&] { (void)to_level_set(context, cube, options); }, phrase);
  }

  TestContext context{{.memory_limit = 1 << 30}};
  TriangleMesh cube;
};

TEST_F(LevelSet, IsTheSignedDistanceInABand) {
  constexpr double size = 0.07;
  const MeshLevelSet volume = to_level_set(context, cube, {.voxel_size = size});
  EXPECT_EQ(volume.header.kind, VolumeKind::level_set);
  EXPECT_EQ(volume.header.transform.voxel_size(), Eigen::Vector3d::Constant(size));
  EXPECT_EQ(volume.open_edges, 0);
  for (int x = -20; x <= 20; ++x) {
    for (int y = -20; y <= 20; ++y) {
      const int z = x - y / 2;
      const Eigen::Array3d past = size * Eigen::Array3d(x, y, z).abs() - 1;
      const double distance = past.max(0).matrix().norm() + std::min(past.maxCoeff(), 0.0);
      constexpr double slack = 1e-6;
      ASSERT_NEAR(volume.values.read({x, y, z}), std::clamp(distance, -3 * size, 3 * size), slack) << x << ' ' << y;
      if (std::abs(std::abs(distance) - 3 * size) < slack) continue;
      ASSERT_EQ(volume.tree.is_active(volume.cells, {x, y, z}), std::abs(distance) < 3 * size) << x << ' ' << y;
    }
  }
}

TEST_F(LevelSet, KeepsACavityAndSharesItsInteriorWithOtherFields) {
  Field<float, 3> other;
  const auto place = [&](const Node<3>& cells, const FieldOptions<float>&) {
    other = cells.place<float>("other", {.background = 5, .interior = 7});
  };
  const TriangleMesh hollow = joined(cube_mesh(20.5), inside_out(cube_mesh(4)));
  const MeshLevelSet volume = to_level_set(context, hollow, {.voxel_size = 1, .place_fields = place});
  for (const auto& [x, distance] : {std::pair(0, 3.f), {3, 1.f}, {4, 0.f}, {12, -3.f}, {21, 0.5f}, {30, 3.f}})
    EXPECT_EQ(volume.values.read({x, 0, 0}), distance) << x;
  EXPECT_EQ(other.read({0, 0, 0}), 5);
  EXPECT_EQ(other.read({12, 0, 0}), 7);
  EXPECT_THAT(volume.bounds.begin, ::testing::Each(-23));
  EXPECT_THAT(volume.bounds.end, ::testing::Each(24));
}

TEST_F(LevelSet, HasAbout128CellsASideByDefault) {
  EXPECT_EQ(to_level_set(context, cube).header.transform.voxel_size().x(), 1.0 / 64);
}

TEST_F(LevelSet, AHoleIsRefusedUnlessAllowed) {
  cube.elements.pop_back();
  EXPECT_TRUE(refused({}, "3 open edges"));
  EXPECT_EQ(to_level_set(context, cube, {.voxel_size = 0.2, .allow_holes = true}).open_edges, 3);
}

TEST_F(LevelSet, AnEmptyMeshIsEmptyOnceItHasAVoxelSize) {
  cube = {};
  EXPECT_TRUE(refused({}, "no triangle"));
  const MeshLevelSet volume = to_level_set(context, cube, {.voxel_size = 1});
  EXPECT_EQ(volume.tree.active_count(volume.cells), 0);
}

TEST_F(LevelSet, KeepsItsCellSizeThroughFiles) {
  const MeshLevelSet volume = to_level_set(context, cube, {.voxel_size = 0.25});
  const auto expect_cube = [](const Field<float, 3>& phi) { EXPECT_NEAR(enclosed_volume(phi), 8, 0.01); };
  expect_cube(volume.values);
  const ScratchFolder folder;
  for (const VolumeHeader& header : {volume.header, VolumeHeader()}) {
    write_vdb(folder / "cube.vdb", volume.values, header);
    expect_cube(read_vdb(context, folder / "cube.vdb").values);
  }

  Layout<3> layout;
  const Node<3> cells = layout.root().hash().bitmasked(4);
  (void)cells.place<int>("other");
  const auto phi = cells.place<float>("surface", {.background = 0.75, .interior = -0.75});
  Tree<3> tree = layout.finalize(context);
  save_tree(folder / "cube.tree", volume.tree);
  restore_tree(folder / "cube.tree", tree, {.allow_missing_fields = true});
  expect_cube(phi);
  MeshLevelSet alike = to_level_set(context, {}, {.voxel_size = 0.125, .half_width = 6});
  restore_tree(folder / "cube.tree", alike.tree);
  expect_cube(alike.values);
}

TEST_F(LevelSet, WithCellsThatAreNotCubesNeedsACellSize) {
  Layout<3> layout;
  const auto phi = layout.root().hash().bitmasked(8).place<float>("phi", {.background = 3, .interior = -3});
  const Tree<3> tree = layout.finalize(context);
  phi.write({0, 0, 0}, -3);
  const Eigen::Matrix<double, 3, 4> stretch = Eigen::Affine3d(Eigen::Scaling(1.0, 2.0, 1.0)).affine();
  const ScratchFolder folder;
  write_vdb(folder / "dot.vdb", phi, {.kind = VolumeKind::level_set, .transform = VolumeTransform(stretch)});
  const Volume<float> volume = read_vdb(context, folder / "dot.vdb");
  EXPECT_TRUE(throws<UsageError>([&] { (void)enclosed_volume(volume.values); }, "cubes", "cell_size"));
  EXPECT_NEAR(enclosed_volume(volume.values, {.cell_size = 1}), 1.0 / 6, 1e-6);
}

TEST_F(LevelSet, AFileHasTheCellSizeAsItsVoxelSizeUnlessItsHeaderHasAnother) {
  const Volume<float> volume = to_level_set(context, cube, {.voxel_size = 0.25});
  const ScratchFolder folder;
  write_vdb(folder / "cube.vdb", volume.values);
  EXPECT_EQ(read_vdb(context, folder / "cube.vdb").header.transform.voxel_size(), Eigen::Vector3d::Constant(0.25));
  write_vdb(folder / "cube.vdb", volume.values, {.kind = VolumeKind::level_set, .transform = VolumeTransform(0.5)});
  const Volume<float> doubled = read_vdb(context, folder / "cube.vdb");
  EXPECT_TRUE(throws<UsageError>([&] { (void)enclosed_volume(doubled.values, {.cell_size = 0.25}); }, "cells of 0.5"));
}

TEST_F(LevelSet, BadInputIsNamed) {
  EXPECT_TRUE(refused({.voxel_size = 0}, "positive"));
  EXPECT_TRUE(refused({.voxel_size = NAN}, "positive"));
  EXPECT_TRUE(refused({.half_width = 0.5}, "half_width"));
  EXPECT_TRUE(refused({.voxel_size = 1e-6}, "1000000 cells from its origin"));
  EXPECT_TRUE(refused<MemoryError>({.voxel_size = 1e-4}, "a level set"));
  cube.points[5].y() = INFINITY;
  EXPECT_TRUE(refused({}, "point 5"));
  cube.elements[0].z() = 24;
  EXPECT_TRUE(refused({}, "corner 24"));
}

}  // namespace
}  // namespace lacuna::testing
