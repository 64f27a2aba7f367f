#include "tests/io/reference_grid.hpp"

#include <openvdb/io/Stream.h>
#include <openvdb/openvdb.h>
#include <openvdb/tools/LevelSetSphere.h>

#include <algorithm>
#include <fstream>

namespace lacuna::testing {

using openvdb::Coord;
using openvdb::FloatGrid;

struct ReferenceGrid::State {
  openvdb::GridBase::Ptr grid;

  [[nodiscard]] openvdb::FloatTree& tree() const { return static_cast<FloatGrid&>(*grid).tree(); }
};

namespace {

openvdb::GridBase::Ptr make_named(const std::string& type, const std::string& name) {
  openvdb::initialize();
  openvdb::GridBase::Ptr grid = openvdb::GridBase::createGrid(type);
  grid->setName(name);
  return grid;
}

/// Whether `b` agrees with `a` at a corner of each of a's cells and tiles.
bool agrees_at_values_of(const openvdb::FloatTree& a, const openvdb::FloatTree& b) {
  for (auto item = a.cbeginValueAll(); item; ++item) {
    float value = 0;
    if (b.probeValue(item.getCoord(), value) != item.isValueOn() || value != *item) return false;
  }
  return true;
}

}  // namespace

ReferenceGrid::ReferenceGrid(State state) : state_(std::make_shared<State>(std::move(state))) {}

ReferenceGrid::ReferenceGrid(const std::string& name, float background)
    : ReferenceGrid(State{make_named(FloatGrid::gridType(), name)}) {
  state_->tree().root().setBackground(background, false);
}

ReferenceGrid ReferenceGrid::sphere(const std::string& name, float radius, float voxel_size) {
  openvdb::initialize();
  const auto grid = openvdb::tools::createLevelSetSphere<FloatGrid>(radius * voxel_size, {0, 0, 0}, voxel_size);
  grid->setName(name);
  return ReferenceGrid(State{grid});
}

ReferenceGrid ReferenceGrid::of_vectors(const std::string& name) {
  return ReferenceGrid(State{make_named("Tree_vec3s_5_4_3", name)});
}

ReferenceGrid ReferenceGrid::instance(const std::string& name) const {
  const openvdb::GridBase::Ptr grid = make_named(FloatGrid::gridType(), name);
  grid->setTree(state_->grid->baseTreePtr());
  return ReferenceGrid(State{grid});
}

ReferenceGrid ReferenceGrid::load(const std::filesystem::path& path, int position) {
  openvdb::initialize();
  openvdb::io::File file(path);
  file.open();
  return ReferenceGrid(State{file.getGrids()->at(position)});
}

void ReferenceGrid::save(const std::filesystem::path& path, const std::vector<ReferenceGrid>& grids, Format format) {
  openvdb::GridCPtrVec list;
  for (const ReferenceGrid& each : grids) {
    each.state_->grid->setSaveFloatAsHalf(format == Format::half);
    list.push_back(each.state_->grid);
  }
  if (format == Format::stream) {
    std::ofstream stream(path, std::ios::binary);
    return openvdb::io::Stream(stream).write(list);
  }
  openvdb::io::File file(path);
  if (format == Format::zip) file.setCompression(openvdb::io::COMPRESS_ZIP);
  if (format == Format::uncompressed) file.setCompression(openvdb::io::COMPRESS_NONE);
  file.write(list);
}

void ReferenceGrid::set(const Point& cell, float value, bool active) const { fill(cell, 1, value, active); }

void ReferenceGrid::fill(const Point& corner, int side, float value, bool active) const {
  state_->tree().sparseFill(openvdb::CoordBBox::createCube(Coord(corner.data()), side), value, active);
}

void ReferenceGrid::set_text(const std::string& key, const std::string& text) const {
  state_->grid->insertMeta(key, openvdb::StringMetadata(text));
}

void ReferenceGrid::scale_and_turn(double voxel_size, double angle_about_z) const {
  state_->grid->transform().postScale(voxel_size);
  state_->grid->transform().postRotate(angle_about_z, openvdb::math::Z_AXIS);
}

void ReferenceGrid::use_frustum() const {
  state_->grid->setTransform(openvdb::math::Transform::createFrustumTransform({{0, 0, 0}, {20, 10, 30}}, 0.5, 4));
}

float ReferenceGrid::value(const Point& cell) const { return state_->tree().getValue(Coord(cell.data())); }

bool ReferenceGrid::is_active(const Point& cell) const { return state_->tree().isValueOn(Coord(cell.data())); }

std::vector<Point> ReferenceGrid::active_cells() const {
  std::vector<Point> cells;
  for (auto item = state_->tree().cbeginValueOn(); item; ++item) {
    for (const Coord& cell : item.getBoundingBox()) cells.push_back({cell.x(), cell.y(), cell.z()});
  }
  std::ranges::sort(cells);
  return cells;
}

int ReferenceGrid::leaf_count() const { return static_cast<int>(state_->grid->baseTree().leafCount()); }

float ReferenceGrid::background() const { return state_->tree().background(); }

std::string ReferenceGrid::text(const std::string& key) const {
  const openvdb::Metadata::Ptr entry = (*state_->grid)[key];
  return entry ? entry->str() : "";
}

Position ReferenceGrid::to_world(const Position& index) const {
  const openvdb::Vec3d world = state_->grid->indexToWorld(openvdb::Vec3d(index.data()));
  return {world.x(), world.y(), world.z()};
}

std::string ReferenceGrid::transform_type() const { return state_->grid->transform().mapType(); }

bool ReferenceGrid::has_transform_of(const ReferenceGrid& other) const {
  return transform_type() == other.transform_type() && to_world({3, 5, 7}) == other.to_world({3, 5, 7}) &&
         state_->grid->transform() == other.state_->grid->transform();
}

bool ReferenceGrid::has_cells_of(const ReferenceGrid& other) const {
  return background() == other.background() && agrees_at_values_of(state_->tree(), other.state_->tree()) &&
         agrees_at_values_of(other.state_->tree(), state_->tree());
}

}  // namespace lacuna::testing
