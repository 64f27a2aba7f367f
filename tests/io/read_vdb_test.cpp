#include <numbers>

#include <lacuna/lacuna.hpp>

#include "tests/io/binary_numbers.hpp"
#include "tests/io/vdb_fixture.hpp"

namespace lacuna::testing {
namespace {

using ReadVdb = VdbFixture;

TEST_F(ReadVdb, TilesBecomeActiveCells) {
  const ReferenceGrid grid("box");
  grid.fill({0, 0, 0}, 16, 2);
  ASSERT_EQ(grid.leaf_count(), 0);
  const Volume<float> volume = load(grid);
  double sum = 0;
  for (const Point& cell : grid.active_cells()) sum += volume.values.read(cell);
  EXPECT_EQ(volume.tree.active_count(volume.cells), 4096);
  EXPECT_EQ(sum, 8192);
  EXPECT_TRUE(agree(volume, grid, -2, 18));
}

TEST_F(ReadVdb, ALargeTileBecomesActiveCells) {
  const ReferenceGrid grid("box");
  grid.fill({-128, 0, 128}, 128, 3);
  const Volume<float> volume = load(grid);
  EXPECT_EQ(volume.tree.active_count(volume.cells), 128 * 128 * 128);
  EXPECT_EQ(volume.values.read({-1, 127, 255}), 3);
  EXPECT_EQ(volume.bounds.begin, (Point{-128, 0, 128}));
  EXPECT_EQ(volume.bounds.end, (Point{0, 128, 256}));
}

TEST_F(ReadVdb, ALevelSetIsNegativeInside) {
  const ReferenceGrid grid = ReferenceGrid::sphere("ball", 24, 0.1F);
  const Volume<float> volume = load(grid);
  EXPECT_FLOAT_EQ(volume.values.read({0, 0, 0}), -0.3F);
  EXPECT_FLOAT_EQ(volume.values.read({40, 0, 0}), 0.3F);
  EXPECT_FLOAT_EQ(volume.values.read({1'000'000, 0, 0}), 0.3F);
  EXPECT_EQ(volume.header.kind, VolumeKind::level_set);
  EXPECT_EQ(volume.lost_inactive_values, 0);
  EXPECT_TRUE(agree(volume, grid, -33, 33));
}

TEST_F(ReadVdb, AnInteriorOfAnySizeTakesNoMemory) {
  const ReferenceGrid grid("solid", 1);
  grid.set_text("class", "level set");
  grid.fill({-136, -136, -136}, 136, -1, false);
  grid.fill({4096, 0, 0}, 4096, -1, false);
  const Volume<float> volume = load(grid);
  EXPECT_EQ(volume.values.read({-136, -1, -70}), -1);
  EXPECT_EQ(volume.values.read({-137, -1, -70}), 1);
  EXPECT_EQ(volume.values.read({8191, 4095, 0}), -1);
  EXPECT_LT(volume.tree.bytes_held(), 4 << 20);
  EXPECT_TRUE(save(volume.values).has_cells_of(grid));
}

TEST_F(ReadVdb, TheInteriorIsWhateverMostInactiveCellsHold) {
  const ReferenceGrid grid("fog");
  grid.fill({0, 0, 0}, 9, 5, false);
  grid.set({-1, -1, -1}, 7, false);
  const Volume<float> volume = load(grid, {.other_inactive = OtherInactive::drop});
  EXPECT_EQ(volume.values.read({8, 8, 8}), 5);
  EXPECT_EQ(volume.values.read({0, 0, 0}), 5);
  EXPECT_EQ(volume.values.read({-1, -1, -1}), 0);
  EXPECT_EQ(volume.lost_inactive_values, 1);
}

TEST_F(ReadVdb, ALevelSetKeepsTheSignOfValuesThatItLoses) {
  const ReferenceGrid grid("band", 3);
  grid.set_text("class", "level set");
  grid.fill({0, 0, 0}, 16, -5, false);
  grid.fill({16, 0, 0}, 8, -1, false);
  grid.set({30, 0, 0}, 1, false);
  const Volume<float> volume = load(grid, {.other_inactive = OtherInactive::drop});
  EXPECT_EQ(volume.values.read({16, 0, 0}), -5);
  EXPECT_EQ(volume.values.read({30, 0, 0}), 3);
  EXPECT_EQ(volume.lost_inactive_values, 513);
}

TEST_F(ReadVdb, AThirdInactiveValueIsRefusedUnlessItsCellsAreActivated) {
  const ReferenceGrid grid("fog");
  grid.fill({0, 0, 0}, 16, 5, false);
  grid.fill({-8, 0, 0}, 8, 6, false);
  grid.set({20, 20, 20}, 7, false);
  grid.set({20, 20, 21}, 5, false);
  EXPECT_TRUE(throws<FileError>([&] { load(grid); }, "in.vdb", "513", "other_inactive"));
  const Volume<float> volume = load(grid, {.other_inactive = OtherInactive::activate});
  for (const Point cell : {Point{1, 1, 1}, Point{-1, 7, 7}, Point{20, 20, 20}, Point{20, 20, 21}, Point{20, 20, 22}})
    EXPECT_EQ(volume.values.read(cell), grid.value(cell));
  EXPECT_EQ(volume.tree.active_count(volume.cells), 513);
  EXPECT_EQ(volume.bounds.begin, (Point{-8, 0, 0}));
  EXPECT_EQ(volume.bounds.end, (Point{21, 21, 21}));
}

TEST_F(ReadVdb, AVolumeKeepsItsMassAsItLeavesTheCellsThatItWasLoadedIn) {
  const ReferenceGrid grid("smoke");
  grid.fill({0, 0, 0}, 2, 1);
  Field<float, 3> next;
  const auto place = [&](const Node<3>& cells, const FieldOptions<float>&) { next = cells.place<float>("next"); };
  Volume<float> volume = load(grid, {.place_fields = place});
  const auto shift = kernel(context, "shift", [&] {
    for_each(next, [&](Int i, Int j, Int k) { next(i, j, k) = volume.values(i + 1, j, k); });
  });
  for (int step = 0; step < 3; ++step) {
    volume.tree.dilate(volume.cells);
    shift();
    volume.values.assign(next);
  }
  float mass = 0;
  for (const auto& cell : volume.tree.active_cells(volume.cells)) mass += volume.values.read(cell);
  EXPECT_EQ(mass, 8);
  EXPECT_EQ(volume.values.read({-3, 1, 1}), 1);
  volume.values.write({-1'000'000'000, 0, 1'000'000'000}, 2);
  EXPECT_EQ(save(volume.values).value({-1'000'000'000, 0, 1'000'000'000}), 2);
}

TEST_F(ReadVdb, ExtraFieldsShareTheCellsAndTheInterior) {
  Field<int, 3> side;
  const auto place = [&](const Node<3>& cells, const FieldOptions<float>& constants) {
    EXPECT_EQ(constants.background, 3);
    EXPECT_EQ(constants.interior, -3);
    side = cells.place<int>("side", {.background = 1, .interior = -1});
  };
  const ReferenceGrid grid = ReferenceGrid::sphere("ball", 22, 1);
  const Volume<float> volume = load(grid, {.place_fields = place});
  for (int z = -40; z < 40; ++z) EXPECT_EQ(side.read({0, 0, z}), std::abs(z) <= 19 ? -1 : 1) << z;
}

TEST_F(ReadVdb, ATurnedGridKeepsItsTransform) {
  const ReferenceGrid grid("turned");
  grid.scale_and_turn(0.1, std::numbers::pi / 4);
  const Volume<float> volume = load(grid);
  const Position expected{0.0707107, 0.0707107, 0};
  EXPECT_LT((volume.header.transform.to_world({1, 0, 0}) - Eigen::Vector3d(expected.data())).norm(), 1e-7);
  EXPECT_TRUE(volume.header.transform.voxel_size().isConstant(0.1));
  EXPECT_THAT(save(volume.values, volume.header).to_world({1, 0, 0}),
              ::testing::Pointwise(::testing::DoubleNear(1e-7), expected));
}

TEST_F(ReadVdb, PartsThatAreFarApartTakeLittleMemory) {
  const ReferenceGrid grid("specks");
  grid.set({-1'000'000'000, 5, -70'000'000}, 1);
  grid.set({900'000'000, -300'000'000, 4095}, 2);
  const Volume<float> volume = load(grid);
  EXPECT_EQ(volume.values.read({-1'000'000'000, 5, -70'000'000}), 1);
  EXPECT_EQ(volume.values.read({900'000'000, -300'000'000, 4095}), 2);
  EXPECT_LT(volume.tree.bytes_held(), 4 << 20);
  EXPECT_TRUE(save(volume.values).has_cells_of(grid));
}

TEST_F(ReadVdb, AnEmptyGridKeepsItsBackground) {
  const Volume<float> volume = load(ReferenceGrid("", 4));
  EXPECT_EQ(volume.tree.active_count(volume.cells), 0);
  EXPECT_EQ(volume.values.read({-5, 0, 5}), 4);
  EXPECT_EQ(volume.bounds.begin, volume.bounds.end);
  EXPECT_EQ(volume.header.name, "");
}

TEST_F(ReadVdb, EveryEncodingGivesTheSameCells) {
  const ReferenceGrid grid("steps", 0.5F);
  for (int step = -9; step < 9; ++step) grid.fill({step, -step, step / 2}, 3, 0.25F * step, true);
  for (const Format format : {Format::blosc, Format::zip, Format::uncompressed, Format::half, Format::stream}) {
    ReferenceGrid::save(input, {ReferenceGrid::of_vectors("wind"), grid}, format);
    EXPECT_TRUE(agree(read_vdb(context, input), grid, -12, 12)) << static_cast<int>(format);
  }
}

TEST_F(ReadVdb, AHalfGridOfOpenVdb13BecomesFloats) {
  // An empty grid ends with four numbers for its tree. Those give way to a tree of halves, with its runs uncompressed.
  ReferenceGrid::save(input, {ReferenceGrid("density")}, Format::stream);
  std::string file = read_file(input);
  const auto bytes = [](auto... numbers) { return binary(std::endian::little, numbers...); };
  const auto mask = [](int bits, char first_byte) { return first_byte + std::string(bits / 8 - 1, '\0'); };
  file.replace(8, 4, bytes(225));
  file.replace(file.find("Tree_float") - 4, 14, bytes(15) + "Tree_half");
  file.resize(file.size() - 16);
  constexpr std::uint16_t one = 0x3c00;
  constexpr std::uint16_t one_and_a_half = 0x3e00;
  constexpr std::uint16_t minus_two = 0xc000;
  constexpr std::uint16_t five = 0x4500;
  constexpr std::int64_t run_of_one = -2;
  file += bytes(1, one, 0, 1, 0, 0, 0);                                             // the root
  file += mask(32768, 1) + mask(32768, 0) + bytes('\0', std::int64_t{0});           // its child
  file += mask(4096, 1) + mask(4096, 2) + bytes('\0', run_of_one, one_and_a_half);  // a leaf and a tile
  file += mask(512, 1) + mask(512, 1) + bytes('\2', minus_two, run_of_one, five);   // the leaf
  write_file(input, file);

  const Volume<float> volume = read_vdb(context, input);
  EXPECT_EQ(VdbFile(input).grids()[0].type, "half");
  EXPECT_EQ(volume.tree.active_count(volume.cells), 513);
  EXPECT_EQ(volume.values.read({0, 0, 0}), 5);
  EXPECT_EQ(volume.values.read({0, 0, 1}), -2);
  EXPECT_EQ(volume.values.read({7, 7, 15}), 1.5);
  EXPECT_EQ(volume.values.read({8, 0, 0}), 1);
}

TEST_F(ReadVdb, GridsAreChosenByNameAndNumber) {
  ReferenceGrid::save(input, {ReferenceGrid::of_vectors("wind"), ReferenceGrid("heat", 1), ReferenceGrid("fuel", 2),
                              ReferenceGrid("fuel", 3), ReferenceGrid("", 4)});
  const auto background = [&](const char* name) {
    return read_vdb(context, input, {.grid = name}).values.background();
  };
  EXPECT_EQ(background(""), 1);
  EXPECT_EQ(background("fuel"), 2);
  EXPECT_EQ(background("fuel[0]"), 2);
  EXPECT_EQ(background("fuel[1]"), 3);
  EXPECT_EQ(background("[0]"), 4);
  EXPECT_EQ(read_vdb(context, input, {.grid = "fuel[1]"}).header.name, "fuel");
}

TEST_F(ReadVdb, AnInstanceHasTheCellsOfItsOriginal) {
  const ReferenceGrid original("original");
  original.set({1, 2, 3}, 4);
  const ReferenceGrid copy = original.instance("copy");
  copy.scale_and_turn(2, 0);
  for (const Format format : {Format::blosc, Format::stream}) {
    ReferenceGrid::save(input, {original, copy}, format);
    const Volume<float> volume = read_vdb(context, input, {.grid = "copy"});
    EXPECT_EQ(volume.values.read({1, 2, 3}), 4);
    EXPECT_EQ(volume.header.transform.voxel_size().x(), 2);
  }
}

}  // namespace
}  // namespace lacuna::testing
