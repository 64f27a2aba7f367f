#include <lacuna/numerics/decompositions.hpp>

#include "numerics/decompositions/svd.hpp"

namespace lacuna::detail {
namespace {

template <class T, std::size_t Size>
Column<T, Size> row_of(const Columns<T, Size>& matrix, int row) {
  return array_of<Size>([&](int column) { return matrix[column][row]; });
}

/// Returns the rotation of the polar decomposition, and leaves the stretch in the lower triangle of `a`.
template <class T>
Columns<T, 2> extract_rotation(Scaled<T, 2>& a) {
  Columns<T, 2> rotation = a.identity();
  symmetrize(a.columns, rotation);
  return rotation;
}

template <class T>
Columns<T, 3> extract_rotation(Scaled<T, 3>& a) {
  Columns<T, 3> u = a.identity();
  Columns<T, 3> v = u;
  const Column<T, 3> sigma = singular_values(a.columns, u, v);
  const auto u_rows = array_of<3>([&](int row) { return row_of(u, row); });
  const auto v_rows = array_of<3>([&](int row) { return row_of(v, row); });
  for (int column = 0; column < 3; ++column) {
    const Column<T, 3> weighted = array_of<3>([&](int i) { return sigma[i] * v_rows[column][i]; });
    for (int row = column; row < 3; ++row) a.columns[column][row] = dot(v_rows[row], weighted);
  }
  return columns_of<3>([&](int row, int column) { return dot(u_rows[row], v_rows[column]); });
}

}  // namespace

template <class T, int Size>
void Decompose<T, Size>::svd(const Var<T>* matrix, Var<T>* u, Var<T>* sigma, Var<T>* v) {
  Scaled<T, Size> a(matrix);
  Columns<T, Size> left = a.identity();
  Columns<T, Size> right = left;
  const Column<T, Size> scaled_sigma = singular_values(a.columns, left, right);
  for (int i = 0; i < Size; ++i) sigma[i] = a.scale * scaled_sigma[i];
  store(left, u);
  store(right, v);
}

template <class T, int Size>
void Decompose<T, Size>::polar(const Var<T>* matrix, Var<T>* rotation, Var<T>* stretch) {
  Scaled<T, Size> a(matrix);
  store(extract_rotation(a), rotation);
  for (int column = 0; column < Size; ++column) {
    for (int row = column; row < Size; ++row) {
      stretch[row * Size + column] = stretch[column * Size + row] = a.scale * a.columns[column][row];
    }
  }
}

template <class T, int Size>
void Decompose<T, Size>::symmetric_eigen(const Var<T>* matrix, Var<T>* values, Var<T>* vectors) {
  const Scaled<T, Size> a(matrix);
  Columns<T, Size> axes = a.identity();
  Column<T, Size> scaled_values = eigenvalues(a.columns, axes);
  sort_columns(scaled_values, axes);
  for (int i = 0; i < Size; ++i) values[i] = a.scale * scaled_values[i];
  store(axes, vectors);
}

template <class T>
void normalize(std::span<Var<T>> coefficients) {
  const Var<T> shrink = T{1} / magnitude<T>(coefficients);
  Var<T> squared_norm;
  for (Var<T>& coefficient : coefficients) {
    coefficient *= shrink;
    squared_norm = fma(coefficient, coefficient, squared_norm);
  }
  const Var<T> norm = sqrt(select(squared_norm == T{0}, T{1}, squared_norm));
  for (Var<T>& coefficient : coefficients) coefficient /= norm;
}

template struct Decompose<float, 2>;
template struct Decompose<float, 3>;
template struct Decompose<double, 2>;
template struct Decompose<double, 3>;
template void normalize(std::span<Float>);
template void normalize(std::span<Double>);

}  // namespace lacuna::detail
