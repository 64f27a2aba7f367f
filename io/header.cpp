#include "io/header.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"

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
  return entries;
}

}  // namespace

VolumeHeader header_of(const GridBase& grid) {
  const auto kind = std::ranges::find(grid_classes, grid.getGridClass()) - grid_classes.begin();
  VolumeHeader header{.name = grid.getName(), .kind = static_cast<VolumeKind>(kind)};
  Internals::of(header.transform) = std::make_shared<TransformState>(TransformState{grid.transform()});
  Internals::of(header.metadata) = std::make_shared<MetadataState>(MetadataState{lasting_metadata(grid)});
  return header;
}

void set_header(GridBase& grid, const VolumeHeader& header) {
  if (const auto& metadata = Internals::of(header.metadata)) grid.insertMeta(metadata->entries);
  grid.setName(header.name);
  grid.setTransform(transform_of(header.transform).copy());
  // A class that OpenVDB does not know reads as unknown, and stays in the metadata.
  const openvdb::GridClass grid_class = grid_classes.at(static_cast<std::size_t>(header.kind));
  if (grid.getGridClass() != grid_class) grid.setGridClass(grid_class);
}

}  // namespace detail

VolumeTransform::VolumeTransform(double voxel_size) {
  if (!(voxel_size > 0)) detail::fail("a voxel size must be positive, not {}", voxel_size);
  *this = VolumeTransform(voxel_size * Eigen::Matrix<double, 3, 4>::Identity());
}

void VolumeTransform::set_affine(std::span<const double, 12> columns) {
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
  std::copy_n(detail::transform_of(*this).indexToWorld(openvdb::Vec3d(index)).asPointer(), 3, world);
}

void VolumeTransform::find_voxel_size(double* size) const {
  std::copy_n(detail::transform_of(*this).voxelSize().asPointer(), 3, size);
}

}  // namespace lacuna
