// Seeded 2x2 and 3x3 matrices that are hard to decompose. They are double, and of a dynamic size, so that the tests
// of every type and size share one instantiation of Eigen's solvers.
#pragma once

#include <Eigen/Core>

#include <vector>

namespace lacuna::testing {

using SmallMatrix = Eigen::MatrixXd;

/// Random matrices, ones made of -1, 0 and 1, and ones with chosen singular values: repeated, nearly
/// repeated, graded, zero and negative. No coefficient exceeds 4.
std::vector<SmallMatrix> hard_matrices(int size);

/// From Eigen's JacobiSVD: decreasing, and not negative.
Eigen::VectorXd reference_singular_values(const SmallMatrix& matrix);

/// From Eigen's SelfAdjointEigenSolver: increasing.
Eigen::VectorXd reference_eigenvalues(const SmallMatrix& symmetric);

/// The largest difference between two coefficients, or NaN.
double distance(const SmallMatrix& a, const SmallMatrix& b);

/// How far the matrix is from being orthogonal with determinant 1.
double distance_from_rotations(const SmallMatrix& matrix);

/// left * diagonal(middle) * transpose(right)
SmallMatrix compose(const SmallMatrix& left, const SmallMatrix& middle, const SmallMatrix& right);

}  // namespace lacuna::testing
