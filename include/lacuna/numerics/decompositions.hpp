// Decompositions of 2x2 and 3x3 matrices of float or double, in kernels.
//
// Each is accurate to a few roundings of the matrix's norm, at any scale, and also for repeated values and for
// singular and inverted matrices. If a coefficient is NaN or infinite, every result is NaN.
#pragma once

#include <span>

#include <lacuna/numerics/real_matrix.hpp>
#include <lacuna/numerics/small_solvers.hpp>

namespace lacuna {

/// `u * sigma.asDiagonal() * v.transpose()`, where `u` and `v` are rotations and never reflections.
template <class T, int Size>
struct Svd {
  Matrix<T, Size, Size> u;
  /// In order of decreasing magnitude. Only the last can be negative, and it is if the determinant is negative.
  Vector<T, Size> sigma;
  Matrix<T, Size, Size> v;
};

/// `rotation * stretch`.
template <class T, int Size>
struct Polar {
  /// The nearest rotation to the matrix. Never a reflection.
  Matrix<T, Size, Size> rotation;
  /// Symmetric. Its eigenvalues are Svd::sigma.
  Matrix<T, Size, Size> stretch;
};

/// `vectors * values.asDiagonal() * vectors.transpose()`.
template <class T, int Size>
struct SymmetricEigen {
  /// In increasing order.
  Vector<T, Size> values;
  /// One eigenvector a column. Together they form a rotation.
  Matrix<T, Size, Size> vectors;
};

namespace detail {

template <class Derived>
concept Decomposable = RealMatrix<Derived> && int{Derived::RowsAtCompileTime} == int{Derived::ColsAtCompileTime} &&
                       (Derived::RowsAtCompileTime == 2 || Derived::RowsAtCompileTime == 3);

/// Matrices are given by their coefficients, column by column.
template <class T, int Size>
struct LACUNA_EXPORT Decompose {
  static void svd(const Var<T>* matrix, Var<T>* u, Var<T>* sigma, Var<T>* v);
  static void polar(const Var<T>* matrix, Var<T>* rotation, Var<T>* stretch);
  static void symmetric_eigen(const Var<T>* matrix, Var<T>* values, Var<T>* vectors);
};

template <class T>
LACUNA_EXPORT void normalize(std::span<Var<T>> coefficients);

}  // namespace detail

/// The singular value decomposition: `const auto [u, sigma, v] = svd(f);`
template <detail::Decomposable Derived, class T = detail::CoefficientType<Derived>,
          int Size = Derived::RowsAtCompileTime>
[[nodiscard]] Svd<T, Size>&& svd(const Eigen::MatrixBase<Derived>& matrix) {
  auto&& result = detail::lasting([] { return Svd<T, Size>(); });
  detail::Decompose<T, Size>::svd(cast<T>(matrix).data(), result.u.data(), result.sigma.data(), result.v.data());
  return std::move(result);
}

/// The polar decomposition: `const auto [r, s] = polar(f);`
template <detail::Decomposable Derived, class T = detail::CoefficientType<Derived>,
          int Size = Derived::RowsAtCompileTime>
[[nodiscard]] Polar<T, Size>&& polar(const Eigen::MatrixBase<Derived>& matrix) {
  auto&& result = detail::lasting([] { return Polar<T, Size>(); });
  detail::Decompose<T, Size>::polar(cast<T>(matrix).data(), result.rotation.data(), result.stretch.data());
  return std::move(result);
}

/// The eigenvalues and eigenvectors of the symmetric part, `(matrix + matrix.transpose()) / 2`.
template <detail::Decomposable Derived, class T = detail::CoefficientType<Derived>,
          int Size = Derived::RowsAtCompileTime>
[[nodiscard]] SymmetricEigen<T, Size>&& symmetric_eigen(const Eigen::MatrixBase<Derived>& matrix) {
  auto&& result = detail::lasting([] { return SymmetricEigen<T, Size>(); });
  detail::Decompose<T, Size>::symmetric_eigen(cast<T>(matrix).data(), result.values.data(), result.vectors.data());
  return std::move(result);
}

/// A vector of any fixed size, divided by its norm, even if the squared norm would overflow or underflow. Zero stays
/// zero. If a coefficient is NaN or infinite, all become NaN.
template <detail::RealMatrix Derived, class T = detail::CoefficientType<Derived>>
[[nodiscard]] auto&& normalized(const Eigen::MatrixBase<Derived>& vector) {
  auto&& result = cast<T>(vector);
  detail::normalize(std::span<Var<T>>(result.data(), result.size()));
  return std::move(result);
}

}  // namespace lacuna
