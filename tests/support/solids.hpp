// Boxes of cubic finite elements, each with a stiffness of its own, for the tests and benchmarks of solvers.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include <lacuna/linalg.hpp>

namespace lacuna::testing {

/// The stiffness of the element at (x, y, z).
using Material = std::function<double(int x, int y, int z)>;

inline double homogeneous(int /*x*/, int /*y*/, int /*z*/) { return 1; }

/// Bars along the three axes in a void that is a million times softer, as topology optimization leaves it.
inline double lattice(int x, int y, int z) { return (x % 7 < 2) + (y % 7 < 2) + (z % 7 < 2) >= 2 ? 1 : 1e-6; }

/// Stiff cubes that float in the void.
inline double inclusions(int x, int y, int z) { return x % 7 >= 3 && y % 7 >= 3 && z % 7 >= 3 ? 1 : 1e-6; }

/// A smooth density from 0 to 1, cubed, as topology optimization has it on the way.
inline double graded(int x, int y, int z) {
  const double wave = std::sin(0.45 * x) * std::cos(0.4 * y) + std::sin(0.4 * y) * std::cos(0.5 * z) +
                      std::sin(0.5 * z) * std::cos(0.45 * x);
  return 1e-6 + std::pow(std::clamp(0.5 + 1.5 * wave, 0.0, 1.0), 3);
}

/// Trilinear elements on a unit grid. With 3 unknowns a node this is elasticity, and with 1 it is diffusion.
template <int Unknowns>
class Solid {
 public:
  Solid(int nx, int ny, int nz) : cells_(nx, ny, nz) {
    for (int x = 0; x <= nx; ++x) {
      for (int y = 0; y <= ny; ++y) {
        for (int z = 0; z <= nz; ++z) points_.emplace_back(x, y, z);
      }
    }
  }

  [[nodiscard]] const std::vector<Eigen::Vector3d>& points() const { return points_; }
  [[nodiscard]] int size() const { return Unknowns * static_cast<int>(points_.size()); }

  [[nodiscard]] SparseMatrix<double> free_stiffness(Context& context, const Material& material = homogeneous) const {
    std::array<Block, 64> element;
    for (int pair = 0; pair < 64; ++pair) element[pair] = coupling(pair / 8, pair % 8);
    const auto nodes = static_cast<int>(points_.size());
    MatrixBuilder<std::conditional_t<Unknowns == 1, double, Block>> builder(context, nodes, nodes);
    for (int cell = 0; cell < cells_.prod(); ++cell) {
      const Eigen::Vector3i at(cell / cells_.z() / cells_.y(), cell / cells_.z() % cells_.y(), cell % cells_.z());
      const double stiffness = material(at.x(), at.y(), at.z());
      const auto node = [&](int corner) {
        return ((at.x() + corner % 2) * (cells_.y() + 1) + at.y() + corner / 2 % 2) * (cells_.z() + 1) + at.z() +
               corner / 4;
      };
      for (int pair = 0; pair < 64; ++pair) {
        if constexpr (Unknowns == 1) {
          builder.add(node(pair / 8), node(pair % 8), stiffness * element[pair](0, 0));
        } else {
          builder.add(node(pair / 8), node(pair % 8), Block(stiffness * element[pair]));
        }
      }
    }
    return builder.build();
  }

  /// With the face x = 0 held.
  [[nodiscard]] SparseMatrix<double> stiffness(Context& context, const Material& material = homogeneous) const {
    std::vector<int> fixed(held());
    for (int k = 0; k < held(); ++k) fixed[k] = k;
    SparseMatrix<double> matrix = free_stiffness(context, material);
    matrix.eliminate(fixed);
    return matrix;
  }

  /// A weight in proportion to the diagonal of the matrix, and so to the density.
  [[nodiscard]] Eigen::VectorXd weight(const SparseMatrix<double>& stiffness) const {
    const std::vector<double> diagonal = stiffness.diagonal().to_vector();
    Eigen::VectorXd load = Eigen::VectorXd::Zero(size());
    for (int k = held() + Unknowns - 1; k < size(); k += Unknowns) load[k] = -diagonal[k];
    return load;
  }

  [[nodiscard]] AlgebraicMultigrid multigrid() const {
    return {.near_null_space = Unknowns == 1 ? NearNullSpace() : rigid_body_modes(points_)};
  }

 private:
  using Block = Eigen::Matrix<double, Unknowns, Unknowns>;

  [[nodiscard]] int held() const { return Unknowns * (cells_.y() + 1) * (cells_.z() + 1); }

  /// The integral over a cube of the derivative of one corner's shape function along i, times another's along j.
  static double integral(int a, int b, int i, int j) {
    double product = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int slope_a = (a >> axis & 1) != 0 ? 1 : -1;
      const int slope_b = (b >> axis & 1) != 0 ? 1 : -1;
      if (axis == i || axis == j) {
        product *= (axis == i ? slope_a : 0.5) * (axis == j ? slope_b : 0.5);
      } else {
        product *= slope_a == slope_b ? 1.0 / 3 : 1.0 / 6;
      }
    }
    return product;
  }

  /// Poisson's ratio is 0.3.
  static Block coupling(int a, int b) {
    constexpr double lambda = 1.5;
    Block block = Block::Identity() * (integral(a, b, 0, 0) + integral(a, b, 1, 1) + integral(a, b, 2, 2));
    for (int k = 0; k < 9 && Unknowns == 3; ++k)
      block(k / 3, k % 3) += lambda * integral(a, b, k / 3, k % 3) + integral(a, b, k % 3, k / 3);
    return block;
  }

  Eigen::Vector3i cells_;
  std::vector<Eigen::Vector3d> points_;
};

}  // namespace lacuna::testing
