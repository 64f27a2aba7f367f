#include "io/vdb/header.hpp"

#include <openvdb/openvdb.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"

namespace lacuna {
namespace detail {

struct TransformState {
  openvdb::math::Transform transform;
};

struct MetadataState {
  openvdb::MetaMap entries;
};

namespace {

using openvdb::GridBase;

/// Only a grid whose class and transform do not tell its cell size has this entry.
constexpr const char* cell_size_entry = "lacuna_cell_size";

/// In the order of VolumeKind.
constexpr std::array grid_classes{openvdb::GRID_UNKNOWN, openvdb::GRID_LEVEL_SET, openvdb::GRID_FOG_VOLUME,
                                  openvdb::GRID_STAGGERED};

const openvdb::math::Transform& transform_of(const VolumeTransform& transform) {
  static const openvdb::math::Transform identity;
  const auto& state = Internals::of(transform);
  return state ? state->transform : identity;
}

/// Leaves out what describes the file that the grid came from, and so would be wrong in the next.
openvdb::MetaMap lasting_metadata(openvdb::MetaMap entries) {
  for (const char* name : {GridBase::META_GRID_NAME, GridBase::META_SAVE_HALF_FLOAT, GridBase::META_FILE_BBOX_MIN,
                           GridBase::META_FILE_BBOX_MAX, GridBase::META_FILE_COMPRESSION, GridBase::META_FILE_MEM_BYTES,
                           GridBase::META_FILE_VOXEL_COUNT, GridBase::META_FILE_DELAYED_LOAD}) {
    entries.removeMeta(name);
  }
  entries.removeMeta(cell_size_entry);
  return entries;
}

template <class Stored, class Value>
void take_if(const openvdb::Metadata& entry, VolumeMetadata::Value& value) {
  if (entry.typeName() == openvdb::typeNameAsString<Stored>())
    value = Value{static_cast<const openvdb::TypedMetadata<Stored>&>(entry).value()};
}

}  // namespace

GridBase::Ptr make_grid(const std::string& type) {
  openvdb::initialize();
  return GridBase::createGrid(type);
}

VolumeMetadata metadata_of(const openvdb::MetaMap& entries) {
  VolumeMetadata metadata;
  Internals::of(metadata) = std::make_shared<MetadataState>(MetadataState{entries});
  return metadata;
}

openvdb::MetaMap entries_of(const VolumeMetadata& metadata) {
  return Internals::of(metadata) ? Internals::of(metadata)->entries : openvdb::MetaMap();
}

VolumeHeader header_of(const GridBase& grid) {
  const auto kind = std::ranges::find(grid_classes, grid.getGridClass()) - grid_classes.begin();
  VolumeHeader header{.name = grid.getName(), .kind = static_cast<VolumeKind>(kind)};
  Internals::of(header.transform) = std::make_shared<TransformState>(TransformState{grid.transform()});
  header.metadata = metadata_of(lasting_metadata(grid));
  return header;
}

void set_header(GridBase& grid, const VolumeHeader& header) {
  grid.insertMeta(lasting_metadata(entries_of(header.metadata)));
  if (header.save_as_half) grid.setSaveFloatAsHalf(true);
  grid.setName(header.name);
  grid.setTransform(transform_of(header.transform).copy());
  // A class that OpenVDB does not know reads as unknown, and stays in the metadata.
  const openvdb::GridClass grid_class = grid_classes.at(static_cast<std::size_t>(header.kind));
  if (grid.getGridClass() != grid_class) grid.setGridClass(grid_class);
}

double cell_size_of(const GridBase& grid) {
  if (const auto entry = grid.getMetadata<openvdb::DoubleMetadata>(cell_size_entry)) return entry->value();
  if (grid.getGridClass() != openvdb::GRID_LEVEL_SET) return 0;
  return grid.hasUniformVoxels() ? grid.voxelSize()[0] : NAN;
}

void set_cell_size(GridBase& grid, const VolumeHeader& header, double cell_size) {
  if (!(cell_size > 0)) return;
  if (!Internals::of(header.transform)) grid.setTransform(transform_of(VolumeTransform(cell_size)).copy());
  const bool agrees =
      grid.hasUniformVoxels() && static_cast<float>(grid.voxelSize()[0]) == static_cast<float>(cell_size);
  if (agrees && cell_size_of(grid) == 0) grid.insertMeta(cell_size_entry, openvdb::DoubleMetadata(cell_size));
}

}  // namespace detail

std::vector<std::string> VolumeMetadata::names() const {
  if (!state_) return {};
  std::vector<std::string> names;
  for (auto entry = state_->entries.beginMeta(); entry != state_->entries.endMeta(); ++entry)
    names.push_back(entry->first);
  return names;
}

std::optional<VolumeMetadata::Value> VolumeMetadata::find(const std::string& name) const {
  const openvdb::Metadata::ConstPtr entry = state_ ? state_->entries[name] : nullptr;
  if (!entry) return std::nullopt;
  Value value = entry->str();
  detail::take_if<bool, bool>(*entry, value);
  detail::take_if<std::int32_t, std::int64_t>(*entry, value);
  detail::take_if<std::int64_t, std::int64_t>(*entry, value);
  detail::take_if<float, double>(*entry, value);
  detail::take_if<double, double>(*entry, value);
  return value;
}

void VolumeMetadata::set(const std::string& name, const Value& value) {
  if (name.empty()) detail::fail("an entry of a volume's metadata needs a name");
  openvdb::MetaMap entries = detail::entries_of(*this);
  entries.removeMeta(name);
  std::visit([&]<class T>(const T& typed) { entries.insertMeta(name, openvdb::TypedMetadata<T>(typed)); }, value);
  *this = detail::metadata_of(entries);
}

void VolumeMetadata::erase(const std::string& name) {
  openvdb::MetaMap entries = detail::entries_of(*this);
  entries.removeMeta(name);
  *this = detail::metadata_of(entries);
}

VolumeTransform::VolumeTransform(double voxel_size) {
  if (!(voxel_size > 0)) detail::fail("a voxel size must be positive, not {}", voxel_size);
  *this = VolumeTransform(voxel_size * Eigen::Matrix<double, 3, 4>::Identity());
}

void VolumeTransform::set_affine(std::span<const double, 12> columns) {
  const detail::DefaultFloatingPoint mode;
  if (!std::ranges::all_of(columns, [](double entry) { return std::isfinite(entry); })) {
    detail::fail("a volume's transform must be finite");
  }
  // OpenVDB multiplies row vectors, so our columns are its rows.
  openvdb::Mat4d matrix = openvdb::Mat4d::identity();
  for (int entry = 0; entry < 12; ++entry) matrix(entry / 3, entry % 3) = columns[entry];
  try {
    const auto affine = std::make_shared<openvdb::math::AffineMap>(matrix);
    // OpenVDB's tools need cubes to be declared as such, but `simplify` alone would round small shears away.
    const openvdb::math::MapBase::Ptr simple = openvdb::math::simplify(affine);
    const bool exact = simple->getAffineMap()->getMat4().eq(matrix, 0);
    const openvdb::math::Transform transform(exact ? simple : affine);
    state_ = std::make_shared<detail::TransformState>(detail::TransformState{transform});
  } catch (const openvdb::ArithmeticError&) {
    detail::fail("a volume's transform must have an inverse; this one's cells are flat, or too small for OpenVDB");
  }
}

void VolumeTransform::find_world(const double* index, double* world) const {
  const detail::DefaultFloatingPoint mode;
  std::copy_n(detail::transform_of(*this).indexToWorld(openvdb::Vec3d(index)).asPointer(), 3, world);
}

void VolumeTransform::find_voxel_size(double* size) const {
  const detail::DefaultFloatingPoint mode;
  std::copy_n(detail::transform_of(*this).voxelSize().asPointer(), 3, size);
}

}  // namespace lacuna
