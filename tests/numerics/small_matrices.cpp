#include "tests/numerics/small_matrices.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

#include <random>

namespace lacuna::testing {
namespace {

template <class Distribution>
SmallMatrix random_matrix(int size, Distribution distribution, std::mt19937& engine) {
  SmallMatrix matrix(size, size);
  for (double& coefficient : matrix.reshaped()) coefficient = distribution(engine);
  return matrix;
}

SmallMatrix random_rotation(int size, std::mt19937& engine) {
  std::uniform_real_distribution<double> angle(-4, 4);
  SmallMatrix rotation = SmallMatrix::Identity(size, size);
  for (int axis = 0; axis < size; ++axis) {
    const double turn = angle(engine);
    rotation.applyOnTheLeft(axis, (axis + 1) % size, Eigen::JacobiRotation<double>(std::cos(turn), std::sin(turn)));
  }
  return rotation;
}

/// The matrix as a 3x3 one. If it is smaller, the last coefficient of the diagonal is `corner`.
Eigen::Matrix3d padded(const SmallMatrix& matrix, double corner) {
  Eigen::Matrix3d result = corner * Eigen::Matrix3d::Identity();
  result.topLeftCorner(matrix.rows(), matrix.cols()) = matrix;
  return result;
}

}  // namespace

std::vector<SmallMatrix> hard_matrices(int size) {
  std::mt19937 engine(2024);
  const std::uniform_real_distribution<double> uniform(-1, 1);
  const SmallMatrix identity = SmallMatrix::Identity(size, size);
  std::vector<SmallMatrix> matrices{0 * identity, identity, -identity};
  for (int count = 0; count < 60; ++count) {
    matrices.push_back(random_matrix(size, uniform, engine));
    matrices.push_back(random_matrix(size, std::uniform_int_distribution(-1, 1), engine));
  }
  for (const double small : {0.0, 1e-30, 1e-20, 1e-15, 1e-10, 1e-7, 1e-4, 1e-2}) {
    matrices.emplace_back(identity + small * random_matrix(size, uniform, engine));
    const Eigen::Vector3d spectra[] = {{1, 1 + small, 1 - small}, {1, -1 - small, 1},
                                       {2, 1, 1 + small},         {1, small, 1},
                                       {1, small, -small},        {small * small, -small, 1}};
    for (const Eigen::Vector3d& spectrum : spectra) {
      const SmallMatrix left = random_rotation(size, engine);
      for (const SmallMatrix& right : {identity, left, random_rotation(size, engine)}) {
        matrices.push_back(compose(left, spectrum.head(size), right));
      }
    }
  }
  return matrices;
}

Eigen::VectorXd reference_singular_values(const SmallMatrix& matrix) {
  return Eigen::JacobiSVD<Eigen::Matrix3d>(padded(matrix, 0)).singularValues().head(matrix.rows());
}

Eigen::VectorXd reference_eigenvalues(const SmallMatrix& symmetric) {
  const double above_all = 3 * symmetric.cwiseAbs().maxCoeff();
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(padded(symmetric, above_all), Eigen::EigenvaluesOnly);
  return solver.eigenvalues().head(symmetric.rows());
}

double distance(const SmallMatrix& a, const SmallMatrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

double distance_from_rotations(const SmallMatrix& matrix) {
  const Eigen::Matrix3d square = padded(matrix, 1);
  return square.determinant() > 0 ? distance(square * square.transpose(), Eigen::Matrix3d::Identity()) : 2;
}

SmallMatrix compose(const SmallMatrix& left, const SmallMatrix& middle, const SmallMatrix& right) {
  const SmallMatrix weighted = left * middle.col(0).asDiagonal();
  return weighted.lazyProduct(right.transpose());
}

}  // namespace lacuna::testing
