// Jacobi's eigenvalue method.
#pragma once

#include "numerics/decompositions/rotation.hpp"

namespace lacuna::detail {

/// Returns the eigenvalues of the symmetric part of `a`, in no order, and multiplies `vectors` by the eigenvectors.
template <class T>
Column<T, 2> eigenvalues(const SquareMatrix<T, 2>& a, SquareMatrix<T, 2>& vectors) {
  Column<T, 2> diagonal{a[0][0], a[1][1]};
  diagonalize(diagonal[0], diagonal[1], (a[0][1] + a[1][0]) * T{0.5}).turn(vectors[0], vectors[1]);
  return diagonal;
}

/// The loop always rotates in the plane of axes 0 and 1 and then renames the axes, so one rotation is all it traces.
template <class T>
Column<T, 3> eigenvalues(const SquareMatrix<T, 3>& a, SquareMatrix<T, 3>& vectors) {
  Column<T, 3> diagonal{a[0][0], a[1][1], a[2][2]};
  // off[i] couples axis i with the next.
  Column<T, 3> off = array_of<3>([&](int i) { return (a[i][(i + 1) % 3] + a[(i + 1) % 3][i]) * T{0.5}; });
  Int rotations = 0;
  const auto is_coupled = [&] {
    return dot(off, off) > epsilon<T> * epsilon<T> / 16 * dot(diagonal, diagonal) && rotations < most_jacobi_rotations;
  };
  while_(is_coupled, [&] {
    const Rotation<T> rotation = diagonalize(diagonal[0], diagonal[1], off[0]);
    off[0] = T{0};
    rotation.turn(off[2], off[1]);
    rotation.turn(vectors[0], vectors[1]);
    cycle(diagonal);
    cycle(off);
    cycle(vectors);
    ++rotations;
  });
  return diagonal;
}

}  // namespace lacuna::detail
