#pragma once

#include <Eigen/Core>

#include <memory>
#include <span>

#include <lacuna/core/export.hpp>
#include <lacuna/core/internals.hpp>

namespace lacuna {

namespace detail {
struct TransformState;
}

/// Where a volume's cells lie in the world. A transform that comes from a file may also be a camera's frustum. A
/// transform never changes, so threads may share one.
class LACUNA_EXPORT VolumeTransform {
 public:
  /// Cubes of side 1.
  VolumeTransform() = default;

  /// Cubes of the given side, with cell (0, 0, 0) at the world's origin. Throws UsageError unless the side is positive
  /// and within OpenVDB's range.
  explicit VolumeTransform(double voxel_size);

  /// world = matrix * (i, j, k, 1), as from `Eigen::Affine3d::affine()`. Throws UsageError if the matrix is not finite
  /// or has no inverse.
  explicit VolumeTransform(const Eigen::Matrix<double, 3, 4>& matrix) {
    set_affine(std::span<const double, 12>(matrix.data(), 12));
  }

  /// Whole coordinates are the centres of cells.
  [[nodiscard]] Eigen::Vector3d to_world(const Eigen::Vector3d& index) const {
    Eigen::Vector3d world;
    find_world(index.data(), world.data());
    return world;
  }

  /// The lengths of a cell's edges. In a frustum they vary, and these are for cell (0, 0, 0).
  [[nodiscard]] Eigen::Vector3d voxel_size() const {
    Eigen::Vector3d size;
    find_voxel_size(size.data());
    return size;
  }

 private:
  friend detail::Internals;

  void set_affine(std::span<const double, 12> columns);
  void find_world(const double* index, double* world) const;
  void find_voxel_size(double* size) const;

  std::shared_ptr<const detail::TransformState> state_;
};

}  // namespace lacuna
