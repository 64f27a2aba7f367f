// The settings of smoothed-aggregation multigrid, which preconditions a Krylov method from the matrix alone.
#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include <lacuna/core/array.hpp>
#include <lacuna/sparse/operands.hpp>

namespace lacuna {

/// Vectors that a matrix would map to zero if nothing held its boundary. They need not be orthogonal or independent.
/// This is a value that never changes, so a copy is cheap.
class LACUNA_EXPORT NearNullSpace {
 public:
  static constexpr int most_vectors = 12;

  /// Stands for a constant in each component of the matrix's blocks, which suits diffusion.
  NearNullSpace() = default;

  /// The columns of `vectors`. Each `block_size` unknowns in a row belong to one node; 0 means as in the matrix. Throws
  /// UsageError for too many vectors, for a value that is not finite, and for a size that no SparseMatrix can have.
  template <class Derived>
  explicit NearNullSpace(const Eigen::MatrixBase<Derived>& vectors, int block_size = 0)
      : NearNullSpace(numbers_of(vectors), detail::to_int(vectors.cols()), block_size) {}

  /// The same for `count` vectors that lie one after another.
  NearNullSpace(std::vector<double> numbers, int count, int block_size);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int block_size() const { return block_size_; }
  /// The vectors, one after another.
  [[nodiscard]] std::span<const double> numbers() const { return numbers_ ? *numbers_ : std::span<const double>(); }

 private:
  template <class Derived>
  static std::vector<double> numbers_of(const Eigen::MatrixBase<Derived>& vectors) {
    std::vector<double> numbers(vectors.size());
    Eigen::Map<Eigen::MatrixXd>(numbers.data(), vectors.rows(), vectors.cols()) = vectors.template cast<double>();
    return numbers;
  }

  std::shared_ptr<const std::vector<double>> numbers_;
  int count_ = 0;
  int block_size_ = 0;
};

/// For a symmetric matrix that is positive definite or semidefinite. Any other matrix is preconditioned by the
/// multigrid of its symmetric part, which must be such a matrix. A setting that is out of range is a UsageError.
struct AlgebraicMultigrid {
  /// Elasticity needs `rigid_body_modes` here.
  NearNullSpace near_null_space{};
  /// Two nodes may share an aggregate only if their coupling is this fraction of their strongest ones, in [0, 1].
  double strength_threshold = 0.2;
  /// The products with a level's matrix in each smoothing, from 1 to 16.
  int smoothing_steps = 2;
  /// A level with at most this many unknowns is the last, and is factorized.
  int coarsest_size = 3000;
  /// The solve ends as Status::stagnated after this many iterations in which the residual has not halved.
  int patience = 250;
};

namespace detail {

LACUNA_EXPORT NearNullSpace make_rigid_body_modes(std::span<const double> coordinates, int dimension, int block_size);
LACUNA_EXPORT NearNullSpace make_rigid_body_modes(const ArrayHandle& points, int block_size);

}  // namespace detail

/// The translations and rotations of points in two or three dimensions: the near null space of elasticity.
///
/// By default a node's unknowns are its displacements. For frames and shells, whose nodes have their rotations after
/// those, give a `block_size` of 3 in the plane or 6 in space. The points only guide a preconditioner, so no gradient
/// goes to them.
template <detail::Real T, int Dimension>
[[nodiscard]] NearNullSpace rigid_body_modes(const Array<Eigen::Matrix<T, Dimension, 1>>& points,
                                             int block_size = Dimension) {
  return detail::make_rigid_body_modes(detail::Internals::of(points), block_size);
}

/// The same for a range of Eigen vectors on the host.
template <std::ranges::input_range Range, int Dimension = std::ranges::range_value_t<Range>::RowsAtCompileTime>
  requires(Dimension > 0)
[[nodiscard]] NearNullSpace rigid_body_modes(const Range& points, int block_size = Dimension) {
  std::vector<double> coordinates;
  for (const auto& point : points) {
    for (int axis = 0; axis < Dimension; ++axis) coordinates.push_back(point[axis]);
  }
  return detail::make_rigid_body_modes(coordinates, Dimension, block_size);
}

}  // namespace lacuna
