// Singular value decompositions whose U and V are rotations. Neither forms the product of a matrix with its
// transpose, which would lose half the digits of the small singular values.
#pragma once

#include "numerics/decompositions/symmetric_eigen.hpp"

namespace lacuna::detail {

/// Rotates the rows of `a` and the columns of `u`, so that their product `u * a` stays the same.
template <class T, std::size_t Size>
void move_rotation(const Rotation<T>& rotation, int first, int second, SquareMatrix<T, Size>& a,
                   SquareMatrix<T, Size>& u) {
  for (Column<T, Size>& column : a) rotation.turn(column[first], column[second]);
  rotation.turn(u[first], u[second]);
}

/// The polar decomposition in closed form: makes `a` symmetric with a trace that is not negative, and rotates `u`.
template <class T>
void symmetrize(SquareMatrix<T, 2>& a, SquareMatrix<T, 2>& u) {
  move_rotation(Rotation<T>::givens(a[0][0] + a[1][1], a[0][1] - a[1][0]), 0, 1, a, u);
}

/// Hestenes' one-sided Jacobi method: rotates the columns of `a` until they are orthogonal, and the columns of `v`
/// alike. The loop always rotates columns 0 and 1 and then renames the columns, so only one rotation is traced.
template <class T>
void orthogonalize(SquareMatrix<T, 3>& a, SquareMatrix<T, 3>& v) {
  const auto is_skew = [&](int i, int j) {
    constexpr T negligible = epsilon<T> * epsilon<T>;
    return abs(dot(a[i], a[j])) > fma(epsilon<T>, dot(a[i], a[i]) + dot(a[j], a[j]), negligible);
  };
  Int rotations = 0;
  while_([&] { return (is_skew(0, 1) || is_skew(1, 2) || is_skew(2, 0)) && rotations < most_jacobi_rotations; },
         [&] {
           const auto rotation = Rotation<T>::jacobi(dot(a[0], a[0]), dot(a[1], a[1]), dot(a[0], a[1]));
           rotation.turn(a[0], a[1]);
           rotation.turn(v[0], v[1]);
           cycle(a);
           cycle(v);
           ++rotations;
         });
}

/// Rounding can leave equal singular values a last digit out of order, and zeros with a sign.
template <class T, std::size_t Size>
void enforce_order(Column<T, Size>& sigma) {
  for (std::size_t i = 0; i + 1 < Size; ++i) {
    sigma[i] = abs(sigma[i]);
    sigma[i + 1] = select(abs(sigma[i + 1]) > sigma[i], copysign(sigma[i], sigma[i + 1]), sigma[i + 1]);
  }
}

/// Returns the singular values of `a`, which it overwrites. `u` and `v` start as the identity.
template <class T>
Column<T, 2> singular_values(SquareMatrix<T, 2>& a, SquareMatrix<T, 2>& u, SquareMatrix<T, 2>& v) {
  symmetrize(a, u);
  Column<T, 2> sigma{a[0][0], a[1][1]};
  const Rotation<T> rotation = diagonalize(sigma[0], sigma[1], (a[0][1] + a[1][0]) * T{0.5});
  rotation.turn(u[0], u[1]);
  rotation.turn(v[0], v[1]);
  Column<T, 2> keys{-sigma[0], -sigma[1]};
  sort_columns(keys, u, v);
  sigma = {-keys[0], -keys[1]};
  enforce_order(sigma);
  return sigma;
}

/// U comes from a QR factorization by Givens rotations, which needs no column to be non-zero, as in McAdams and others,
/// "Computing the singular value decomposition of 3x3 matrices with minimal branching". With orthogonal columns of
/// decreasing length, R is diagonal.
template <class T>
Column<T, 3> singular_values(SquareMatrix<T, 3>& a, SquareMatrix<T, 3>& u, SquareMatrix<T, 3>& v) {
  orthogonalize(a, v);
  Column<T, 3> keys = array_of<3>([&](int i) { return -dot(a[i], a[i]); });
  sort_columns(keys, a, v);
  for (const auto& [i, j] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
    move_rotation(Rotation<T>::givens(a[i][i], a[i][j]), i, j, a, u);
  }
  Column<T, 3> sigma{a[0][0], a[1][1], a[2][2]};
  enforce_order(sigma);
  return sigma;
}

}  // namespace lacuna::detail
