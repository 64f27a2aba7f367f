// The adjoints of the decompositions, after Giles, "Collected matrix derivative results for forward and reverse mode
// algorithmic differentiation" (2008). Each gives the adjoint of the matrix.
#pragma once

#include "numerics/decompositions/columns.hpp"

namespace lacuna::detail {

/// Values closer than this fraction of the largest count as repeated. The fraction balances the error of moving the
/// values apart against the error of dividing by their difference.
template <class T>
inline constexpr T least_gap = std::same_as<T, float> ? 0x1p-12 : 0x1p-26;

template <class T, std::size_t Size>
Var<T> gap_of(const Column<T, Size>& values) {
  const Var<T> largest = max(abs(values.front()), abs(values.back()));
  return least_gap<T> * select(largest == T{0}, T{1}, largest);
}

/// Moves sorted values apart, starting from the last if they decrease. Singular values then also differ from each
/// other's negatives.
template <class T, std::size_t Size>
void separate(Column<T, Size>& values, bool decrease) {
  const Var<T> gap = gap_of(values);
  (decrease ? values.back() : values.front()) += T{0};  // unchanged, but must count as perturbed
  for (std::size_t step = 1; step < Size; ++step) {
    Var<T>& value = values[decrease ? Size - 1 - step : step];
    value = max(value, (decrease ? abs(values[Size - step]) : values[step - 1]) + gap);
  }
}

/// Gives zero for a denominator smaller than `separate` would leave. Callers ensure that such a term cannot matter.
template <class T>
Var<T> quotient(const Var<T>& numerator, const Var<T>& denominator, const Var<T>& gap) {
  const Bool vanishes = abs(denominator) < gap * T{0.5};
  return numerator * select(vanishes, T{0}, T{1} / denominator);
}

/// The adjoint of the angle of a rotation between columns `i` and `j` of the orthogonal matrix `q`.
template <class T, std::size_t Size>
Var<T> torque(const SquareMatrix<T, Size>& q, const SquareMatrix<T, Size>& adjoint, int i, int j) {
  return dot(q[i], adjoint[j]) - dot(q[j], adjoint[i]);
}

template <class T, std::size_t Size>
SquareMatrix<T, Size> product(const SquareMatrix<T, Size>& a, const SquareMatrix<T, Size>& b) {
  return columns_of<Size>(
      [&](int row, int column) { return dot(array_of<Size>([&](int k) { return a[k][row]; }), b[column]); });
}

template <class T, std::size_t Size>
SquareMatrix<T, Size> transposed(const SquareMatrix<T, Size>& a) {
  return columns_of<Size>([&](int row, int column) { return a[row][column]; });
}

template <class T, std::size_t Size>
using SvdParts = std::tuple<SquareMatrix<T, Size>, Column<T, Size>, SquareMatrix<T, Size>>;

/// The term for rotating U and V together divides by the difference of two singular values, and the term for rotating
/// them oppositely divides by the sum. Code that uses only U V^T has no term of the first kind.
template <class T, std::size_t Size>
SquareMatrix<T, Size> svd_adjoint(const SvdParts<T, Size>& parts, const SvdParts<T, Size>& adjoints) {
  const auto& [u, sigma, v] = parts;
  const Var<T> gap = gap_of(sigma);
  SquareMatrix<T, Size> core;
  for (int j = 0; j < int{Size}; ++j) {
    core[j][j] = std::get<1>(adjoints)[j];
    for (int i = 0; i < j; ++i) {
      const Var<T> left = torque(u, std::get<0>(adjoints), i, j) * T{0.5};
      const Var<T> right = torque(v, std::get<2>(adjoints), i, j) * T{0.5};
      const Var<T> together = quotient<T>(left + right, sigma[j] - sigma[i], gap);
      const Var<T> apart = quotient<T>(left - right, sigma[j] + sigma[i], gap);
      core[j][i] = together + apart;
      core[i][j] = together - apart;
    }
  }
  return product(product(u, core), transposed(v));
}

template <class T, std::size_t Size>
using EigenParts = std::tuple<Column<T, Size>, SquareMatrix<T, Size>>;

template <class T, std::size_t Size>
SquareMatrix<T, Size> eigen_adjoint(const EigenParts<T, Size>& parts, const EigenParts<T, Size>& adjoints) {
  const auto& [values, vectors] = parts;
  const Var<T> gap = gap_of(values);
  SquareMatrix<T, Size> core;
  for (int j = 0; j < int{Size}; ++j) {
    core[j][j] = std::get<0>(adjoints)[j];
    for (int i = 0; i < j; ++i) {
      core[i][j] = core[j][i] =
          quotient<T>(torque(vectors, std::get<1>(adjoints), i, j) * T{0.5}, values[j] - values[i], gap);
    }
  }
  return product(product(vectors, core), transposed(vectors));
}

/// The skew matrix W with W S + S W = M - M^T, or zero if there is none.
template <class T>
SquareMatrix<T, 2> solve_for_spin(const SquareMatrix<T, 2>& s, const SquareMatrix<T, 2>& m) {
  const Var<T> trace = s[0][0] + s[1][1];
  const Var<T> w = (m[0][1] - m[1][0]) * select(trace == T{0}, T{0}, T{1} / trace);
  return {{{T{0}, w}, {-w, T{0}}}};
}

/// As a vector, W solves (trace(S) I - S) w = the axis of M - M^T.
template <class T>
SquareMatrix<T, 3> solve_for_spin(const SquareMatrix<T, 3>& s, const SquareMatrix<T, 3>& m) {
  const Var<T> trace = s[0][0] + s[1][1] + s[2][2];
  const Var<T> shrink = select(trace == T{0}, T{0}, T{1} / trace);  // keeps the determinant in range
  const auto g = columns_of<3>(
      [&](int row, int column) { return (row == column ? trace - s[column][row] : -s[column][row]) * shrink; });
  const auto cofactors = columns_of<3>([&](int i, int j) {
    return g[(i + 1) % 3][(j + 1) % 3] * g[(i + 2) % 3][(j + 2) % 3] -
           g[(i + 1) % 3][(j + 2) % 3] * g[(i + 2) % 3][(j + 1) % 3];
  });
  const Var<T> determinant = dot(g[0], cofactors[0]);
  const Var<T> factor = select(determinant == T{0}, T{0}, shrink / determinant);
  const auto axis = array_of<3>([&](int i) { return m[(i + 1) % 3][(i + 2) % 3] - m[(i + 2) % 3][(i + 1) % 3]; });
  const auto w = array_of<3>([&](int i) { return dot(cofactors[i], axis) * factor; });
  return {{{T{0}, w[2], -w[1]}, {-w[2], T{0}, w[0]}, {w[1], -w[0], T{0}}}};
}

template <class T, std::size_t Size>
using PolarParts = std::tuple<SquareMatrix<T, Size>, SquareMatrix<T, Size>>;

/// This divides only by sums of singular values, so repeated values need no special care.
template <class T, std::size_t Size>
SquareMatrix<T, Size> polar_adjoint(const PolarParts<T, Size>& parts, const PolarParts<T, Size>& adjoints) {
  const auto& [rotation, stretch] = parts;
  const auto add = [](const SquareMatrix<T, Size>& a, const SquareMatrix<T, Size>& b, T weight) {
    return columns_of<Size>([&](int row, int column) { return (a[column][row] + b[column][row]) * weight; });
  };
  const SquareMatrix<T, Size> symmetric = add(std::get<1>(adjoints), transposed(std::get<1>(adjoints)), 0.5);
  const SquareMatrix<T, Size> turning =
      add(product(transposed(rotation), std::get<0>(adjoints)), product(stretch, symmetric), 1);
  return product(rotation, add(solve_for_spin(stretch, turning), symmetric, 1));
}

}  // namespace lacuna::detail
