#include "bench/linalg/problems.hpp"

#include <cmath>

namespace lacuna::bench {
namespace {

using Point = Eigen::Array3i;

/// The cells of a box, numbered with the last axis running fastest.
struct Lattice {
  Point extents;

  [[nodiscard]] int size() const { return extents.prod(); }
  [[nodiscard]] Point point(int cell) const {
    return {cell / extents.z() / extents.y(), cell / extents.z() % extents.y(), cell % extents.z()};
  }
  /// -1 outside the box.
  [[nodiscard]] int neighbor(int cell, const Point& step) const {
    const Point p = point(cell) + step;
    return (p >= 0 && p < extents).all() ? (p.x() * extents.y() + p.y()) * extents.z() + p.z() : -1;
  }
};

Lattice square(int side, double scale) {
  const auto scaled = static_cast<int>(std::lround(side * std::sqrt(scale)));
  return {{scaled, scaled, 1}};
}

Lattice cube(int side, double scale) {
  return {Point::Constant(static_cast<int>(std::lround(side * std::cbrt(scale))))};
}

/// The Laplacian with zero walls. `wind` adds upwind advection along x.
Problem poisson(const Lattice& lattice, double wind = 0) {
  Problem problem{lattice.size()};
  for (int cell = 0; cell < lattice.size(); ++cell) {
    problem.triplets.emplace_back(cell, cell, (lattice.extents.z() > 1 ? 6 : 4) + wind);
    for (int face = 0; face < 6; ++face) {
      const int other = lattice.neighbor(cell, (face % 2 == 0 ? -1 : 1) * Eigen::Vector3i::Unit(face / 2).array());
      if (other >= 0) problem.triplets.emplace_back(cell, other, face == 0 ? -1 - wind : -1);
    }
  }
  return problem;
}

void add_spring(Problem& problem, int a, int b, const Eigen::Vector3d& direction) {
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      const double k = direction[i] * direction[j] / direction.squaredNorm() + (i == j ? 0.1 : 0.01);
      problem.triplets.insert(problem.triplets.end(),
                              {{a + i, a + j, k}, {b + i, b + j, k}, {a + i, b + j, -k}, {b + i, a + j, -k}});
    }
  }
}

/// The implicit Euler matrix of nodes that are tied to their 26 neighbors, with three unknowns each.
Problem springs(const Lattice& lattice) {
  Problem problem{3 * lattice.size()};
  for (int node = 0; node < lattice.size(); ++node) {
    for (int i = 3 * node; i < 3 * node + 3; ++i) problem.triplets.emplace_back(i, i, 0.01);
    for (int code = 14; code < 27; ++code) {
      const Point step = Lattice{{3, 3, 3}}.point(code) - 1;
      const int other = lattice.neighbor(node, step);
      if (other >= 0) add_spring(problem, 3 * node, 3 * other, step.cast<double>());
    }
  }
  return problem;
}

/// A cloth with a constraint between every fourth node and the next: a saddle point with a zero block.
Problem constrained_cloth(const Lattice& lattice) {
  Problem problem = springs(lattice);
  for (int node = 0; node + 1 < lattice.size(); node += 4) {
    const int row = problem.size++;
    for (int k = 0; k < 6; ++k) {
      const double value = (k < 3 ? 1 : -1) * (k % 3 + 1) / std::sqrt(14.0);
      problem.triplets.insert(problem.triplets.end(), {{row, 3 * node + k, value}, {3 * node + k, row, value}});
    }
  }
  return problem;
}

}  // namespace

Eigen::SparseMatrix<double> Problem::to_eigen() const {
  Eigen::SparseMatrix<double> a(size, size);
  a.setFromTriplets(triplets.begin(), triplets.end());
  return a;
}

Eigen::VectorXd Problem::right_hand_side() const {
  return Eigen::VectorXd::NullaryExpr(size, [](Eigen::Index i) { return 1 + static_cast<double>(i % 7) / 7; });
}

Eigen::VectorXd Problem::times(const Eigen::VectorXd& x) const {
  Eigen::VectorXd product = Eigen::VectorXd::Zero(size);
  for (const auto& entry : triplets) product[entry.row()] += entry.value() * x[entry.col()];
  return product;
}

double Problem::residual(const Eigen::VectorXd& x) const {
  const Eigen::VectorXd b = right_hand_side();
  return (times(x) - b).norm() / b.norm();
}

Problem laplacian(int nx, int ny, int nz, double wind) { return poisson({{nx, ny, nz}}, wind); }
Problem solid48(double scale) { return springs(cube(48, scale)); }
Problem poisson100(double scale) { return poisson(cube(100, scale)); }

std::vector<DirectWorkload> direct_workloads(double scale) {
  using enum Factorization;
  return {{"plane", llt, [=] { return poisson(square(700, scale)); }},
          {"cloth", llt, [=] { return springs(square(256, scale)); }},
          {"solid", llt, [=] { return springs(cube(22, scale)); }},
          {"kkt", ldlt, [=] { return constrained_cloth(square(192, scale)); }},
          {"wind", lu, [=] { return poisson(cube(36, scale), 2); }}};
}

std::vector<IterativeWorkload> iterative_workloads() {
  return {{"patch", [] { return poisson({{50, 50, 1}}); }},
          {"sheet", [] { return poisson({{300, 300, 1}}); }},
          {"cube", [] { return poisson100(); }},
          {"solid", [] { return springs({{32, 32, 32}}); }}};
}

}  // namespace lacuna::bench
