// Files from other programs. The figures are those that OpenVDB gives for them.
#include <lacuna/lacuna.hpp>

#include "tests/io/vdb_fixture.hpp"

namespace lacuna::testing {
namespace {

class RealVolumes : public VdbFixture {
 protected:
  void SetUp() override {
    if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  }

  static std::filesystem::path path(const std::string& file) { return *test_data() / "volumes" / file; }

  void check(const std::string& file, const std::string& name, int position, std::int64_t cells, double sum) {
    const Volume<float> volume = read_vdb(context, path(file), {.grid = name});
    const ReferenceGrid original = ReferenceGrid::load(path(file), position);
    double total = 0;
    for (const Point& cell : original.active_cells()) total += volume.values.read(cell);
    EXPECT_EQ(volume.tree.active_count(volume.cells), cells);
    EXPECT_NEAR(total, sum, 1e-6);
    EXPECT_EQ(volume.lost_inactive_values, 0);

    const ReferenceGrid saved = save(volume.values, volume.header);
    EXPECT_TRUE(saved.has_cells_of(original));
    EXPECT_TRUE(saved.has_transform_of(original));
    EXPECT_EQ(saved.text("name"), original.text("name"));
    EXPECT_EQ(saved.text("class"), original.text("class"));
  }
};

TEST_F(RealVolumes, Smoke) { check("openvdb_smoke.vdb", "", 0, 1'049'275, 171499.69552135468); }

TEST_F(RealVolumes, Sphere) { check("openvdb_sphere.vdb", "ls_sphere", 0, 270'638, 1216.8346939086914); }

TEST_F(RealVolumes, ThreeGridsWithOneName) {
  check("arnold_grids.vdb", "density", 0, 491, 2057.87622000277);
  check("arnold_grids.vdb", "density[1]", 1, 2222, 9430.390896742989);
  check("arnold_grids.vdb", "density[2]", 2, 803, 2959.6419492264313);
}

TEST_F(RealVolumes, PointsAndVectorsAreListedAndRefused) {
  EXPECT_TRUE(throws<FileError>([&] { (void)read_vdb(context, path("gaffer_points.vdb")); }, "'points' (points)"));
  EXPECT_TRUE(throws<FileError>([&] { (void)read_vdb(context, path("oiio_sphereCd.vdb")); }, "'Cd' (vec3s)"));
}

TEST_F(RealVolumes, SmokeKeepsItsMassAsItDriftsPastTheOrigin) {
  LACUNA_ONLY_ON(Device::cpu);
  Field<float, 3> next;
  const auto place = [&](const Node<3>& cells, const FieldOptions<float>&) { next = cells.place<float>("next"); };
  Volume<float> smoke = read_vdb(context, path("openvdb_smoke.vdb"), {.place_fields = place});
  const auto mass = kernel(context, "mass", [&] {
    Double sum = 0;
    for_each(smoke.values, [&](Index<3> p) { sum += smoke.values[p]; });
    return sum;
  });
  const auto shift = kernel(context, "shift", [&] {
    for_each(next, [&](Int i, Int j, Int k) { next(i, j, k) = smoke.values(i + 1, j, k); });
  });
  const double before = mass();
  for (int step = 0; step < 60; ++step) {
    smoke.tree.dilate(smoke.cells);
    shift();
    smoke.values.assign(next);
  }
  EXPECT_NEAR(mass(), before, 1e-9 * before);
}

}  // namespace
}  // namespace lacuna::testing
