// The matrices of the standard workloads. All are exact and seedless. A `scale` multiplies the number of unknowns.
#pragma once

#include <Eigen/SparseCore>

#include <functional>
#include <string>
#include <vector>

#include <lacuna/solvers/direct_options.hpp>

namespace lacuna::bench {

struct Problem {
  int size = 0;
  std::vector<Eigen::Triplet<double>> triplets{};

  [[nodiscard]] Eigen::SparseMatrix<double> to_eigen() const;
  [[nodiscard]] Eigen::VectorXd right_hand_side() const;
  /// A x, straight from the triplets.
  [[nodiscard]] Eigen::VectorXd times(const Eigen::VectorXd& x) const;
  /// |A x - b| / |b|.
  [[nodiscard]] double residual(const Eigen::VectorXd& x) const;
};

/// The Laplacian of a box with zero walls. `wind` adds upwind advection along x.
Problem laplacian(int nx, int ny, int nz, double wind = 0);
/// 50 million triplets: a lattice of 48^3 nodes, spring by spring.
Problem solid48(double scale = 1);
/// The Laplacian of 100^3 cells.
Problem poisson100(double scale = 1);

struct DirectWorkload {
  std::string name;
  Factorization method;
  std::function<Problem()> make;
};

std::vector<DirectWorkload> direct_workloads(double scale = 1);

/// Symmetric and positive definite.
struct IterativeWorkload {
  std::string name;
  std::function<Problem()> make;
};

std::vector<IterativeWorkload> iterative_workloads();

}  // namespace lacuna::bench
