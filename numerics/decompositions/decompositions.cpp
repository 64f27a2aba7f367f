#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/runtime/trace/derivatives.hpp>

#include "numerics/decompositions/gradients.hpp"
#include "numerics/decompositions/small_factor.hpp"
#include "numerics/decompositions/svd.hpp"

namespace lacuna::detail {
namespace {

template <class T, std::size_t Size>
Column<T, Size> row_of(const SquareMatrix<T, Size>& matrix, int row) {
  return array_of<Size>([&](int column) { return matrix[column][row]; });
}

/// Returns the rotation of the polar decomposition, and leaves the stretch in the lower triangle of `a`.
template <class T>
SquareMatrix<T, 2> extract_rotation(Scaled<T, 2>& a) {
  SquareMatrix<T, 2> rotation = a.identity();
  symmetrize(a.columns, rotation);
  return rotation;
}

template <class T>
SquareMatrix<T, 3> extract_rotation(Scaled<T, 3>& a) {
  SquareMatrix<T, 3> u = a.identity();
  SquareMatrix<T, 3> v = u;
  const Column<T, 3> sigma = singular_values(a.columns, u, v);
  const auto u_rows = array_of<3>([&](int row) { return row_of(u, row); });
  const auto v_rows = array_of<3>([&](int row) { return row_of(v, row); });
  for (int column = 0; column < 3; ++column) {
    const Column<T, 3> weighted = array_of<3>([&](int i) { return sigma[i] * v_rows[column][i]; });
    for (int row = column; row < 3; ++row) a.columns[column][row] = dot(v_rows[row], weighted);
  }
  return columns_of<3>([&](int row, int column) { return dot(u_rows[row], v_rows[column]); });
}

template <class T, std::size_t Size>
SvdParts<T, Size> find_svd(const SquareMatrix<T, Size>& matrix) {
  Scaled<T, Size> a(matrix);
  SquareMatrix<T, Size> u = a.identity();
  SquareMatrix<T, Size> v = u;
  const Column<T, Size> sigma = singular_values(a.columns, u, v);
  return {u, array_of<Size>([&](int i) { return a.scale * sigma[i]; }), v};
}

template <class T, std::size_t Size>
PolarParts<T, Size> find_polar(const SquareMatrix<T, Size>& matrix) {
  Scaled<T, Size> a(matrix);
  const SquareMatrix<T, Size> rotation = extract_rotation(a);
  return {rotation, columns_of<Size>([&](int row, int column) {
            return a.scale * a.columns[std::min(row, column)][std::max(row, column)];
          })};
}

template <class T, std::size_t Size>
EigenParts<T, Size> find_eigen(const SquareMatrix<T, Size>& matrix) {
  const Scaled<T, Size> a(matrix);
  SquareMatrix<T, Size> vectors = a.identity();
  Column<T, Size> values = eigenvalues(a.columns, vectors);
  sort_columns(values, vectors);
  return {array_of<Size>([&](int i) { return a.scale * values[i]; }), vectors};
}

/// `find(matrix)`, differentiated by `adjoint` and not through its iterations.
template <class Parts, class T, std::size_t Size, class Perturb>
Parts decompose(const Var<T>* matrix, Parts (*find)(const SquareMatrix<T, Size>&),
                SquareMatrix<T, Size> (*adjoint)(const Parts&, const Parts&), Perturb perturb) {
  const auto rule = [&](const SquareMatrix<T, Size>&, const Parts& parts, const Parts& adjoints) {
    return adjoint(parts, adjoints);
  };
  const SquareMatrix<T, Size> columns =
      columns_of<Size>([&](int row, int column) { return matrix[column * Size + row]; });
  return with_rule<Parts>(columns, find, rule, perturb, std::source_location::current());
}

}  // namespace

template <class T, int Size>
void Decompose<T, Size>::svd(const Var<T>* matrix, Var<T>* u, Var<T>* sigma, Var<T>* v) {
  const auto parts = decompose(matrix, find_svd<T, Size>, svd_adjoint<T, Size>,
                               [](auto& at) { separate(std::get<1>(at), /*decrease=*/true); });
  store(std::get<0>(parts), u);
  std::ranges::copy(std::get<1>(parts), sigma);
  store(std::get<2>(parts), v);
}

template <class T, int Size>
void Decompose<T, Size>::polar(const Var<T>* matrix, Var<T>* rotation, Var<T>* stretch) {
  const auto parts = decompose(matrix, find_polar<T, Size>, polar_adjoint<T, Size>, [](auto&) {});
  store(std::get<0>(parts), rotation);
  store(std::get<1>(parts), stretch);
}

template <class T, int Size>
void Decompose<T, Size>::symmetric_eigen(const Var<T>* matrix, Var<T>* values, Var<T>* vectors) {
  const auto parts = decompose(matrix, find_eigen<T, Size>, eigen_adjoint<T, Size>,
                               [](auto& at) { separate(std::get<0>(at), /*decrease=*/false); });
  std::ranges::copy(std::get<0>(parts), values);
  store(std::get<1>(parts), vectors);
}

/// A zero vector is divided by infinity, so no derivative passes through it.
template <class T>
void normalize(std::span<Var<T>> coefficients) {
  // A zero vector is left unscaled, or its neighborhood would overflow when derivatives look at that.
  Bool is_zero = true;
  for (const Var<T>& coefficient : coefficients) is_zero = is_zero && coefficient == T{0};
  const Var<T> shrink = stop_gradient(select(is_zero, T{1}, T{1} / magnitude<T>(coefficients)));
  Var<T> squared_norm;
  for (Var<T>& coefficient : coefficients) {
    coefficient *= shrink;
    squared_norm = fma(coefficient, coefficient, squared_norm);
  }
  const Var<T> norm = select(squared_norm == T{0}, std::numeric_limits<T>::infinity(), sqrt(squared_norm));
  for (Var<T>& coefficient : coefficients) coefficient /= norm;
}

template struct Decompose<float, 2>;
template struct Decompose<float, 3>;
template struct Decompose<double, 2>;
template struct Decompose<double, 3>;
template class SmallFactor<float>;
template class SmallFactor<double>;
template void normalize(std::span<Float>);
template void normalize(std::span<Double>);

}  // namespace lacuna::detail
