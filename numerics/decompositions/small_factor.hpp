// The members of SmallFactor.
#pragma once

#include <numbers>

#include <lacuna/numerics/small_solvers.hpp>

#include "numerics/decompositions/elimination.hpp"
#include "numerics/decompositions/solve_rules.hpp"

namespace lacuna::detail {

namespace elimination {

/// A determinant as `product * 2^exponent`, so that neither part leaves its range. It has no derivative.
struct ScaledDeterminant {
  template <class T>
  explicit ScaledDeterminant(const Factor<T>& factor) {
    for (int k = 0; k < factor.size(); ++k) {
      product *= stop_gradient(factor.triangles(k, k));
      exponent -= exponent_of(factor.row_scales(k)) + exponent_of(factor.column_scales(k));
    }
    for (int k = 0; k < factor.pivot_rows.rows(); ++k)
      product = select(factor.pivot_rows(k) == static_cast<T>(k), product, -product);
  }

  [[nodiscard]] Double value() const {
    constexpr int widest = 2 * FloatFormat<double>::widest_exponent;
    const Int whole = clamp(exponent, -widest, widest);
    const Int half = whole >> 1;
    return product * power_of_two<double>(half) * power_of_two<double>(whole - half);
  }

  [[nodiscard]] Double log_abs() const { return log(abs(product)) + exponent * std::numbers::ln2; }

  Double product = 1.0;
  Int exponent;
};

/// The triangle of `coefficient(row, column)` on and below the diagonal, or NaN there if the matrix failed.
template <class T, class Coefficient>
Block<T> lower_triangle(const Factor<T>& factor, const Coefficient& coefficient) {
  return {factor.size(), factor.size(),
          [&](int row, int column) { return row < column ? Var<T>() : coefficient(row, column) * factor.validity(0); }};
}

/// The factors of the matrix itself, with its scales taken out again.
template <class T>
Block<T> cholesky_factor(const Factor<T>& factor) {
  return lower_triangle(factor, [&](int row, int column) {
    const Var<T> root = sqrt(factor.triangles(column, column)) / factor.row_scales(row);
    return row == column ? root : root * factor.triangles(row, column);
  });
}

template <class T>
Block<T> lower_factor(const Factor<T>& factor) {
  const Block<T> scales = permuted(factor, Side::plain, factor.row_scales);
  return lower_triangle(factor, [&](int row, int column) {
    return row == column ? Var<T>(1) : factor.triangles(row, column) * scales(column) / scales(row);
  });
}

template <class T>
Block<T> upper_factor(const Factor<T>& factor) {
  const Block<T> scales = permuted(factor, Side::plain, factor.row_scales);
  const auto of_transpose = [&](int column, int row) {
    return factor.triangles(row, column) / factor.column_scales(column) / scales(row);
  };
  return lower_triangle(factor, of_transpose).transposed();
}

}  // namespace elimination

template <class T>
struct SmallFactor<T>::State {
  Method method;
  elimination::Factor<T> factor;
};

template <class T>
SmallFactor<T>::SmallFactor(Method method, int size, const Var<T>* matrix)
    : state_([&] {
        const elimination::Block<T> a(size, size, matrix);
        return std::make_shared<State>(State{method, method == Method::llt ? factorize_llt(a) : factorize_lu(a)});
      }()) {}

template <class T>
Bool SmallFactor<T>::ok() const {
  return !isnan(state_->factor.validity(0));
}

template <class T>
void SmallFactor<T>::solve_in_place(std::span<Var<T>> columns) const {
  const int size = state_->factor.size();
  const elimination::Block<T> b(size, static_cast<int>(columns.size()) / size, columns.data());
  differentiable_solution(state_->factor, elimination::Side::plain, b).store(columns.data());
}

template <class T>
void SmallFactor<T>::get(Part part, Var<T>* result) const {
  using namespace elimination;
  const auto& [method, factor] = *state_;
  switch (part) {
    case Part::inverse: return differentiable_inverse(factor).store(result);
    case Part::lower: return (method == Method::llt ? cholesky_factor(factor) : lower_factor(factor)).store(result);
    case Part::upper: return upper_factor(factor).store(result);
    case Part::permutation: return permuted(factor, Side::plain, Block<T>::identity(factor.size())).store(result);
  }
}

template <class T>
Var<T> SmallFactor<T>::determinant() const {
  constexpr int largest_expanded = 4;
  const auto& [method, factor] = *state_;
  const Var<T> value = elimination::ScaledDeterminant(factor).value();
  const Var<T> result = factor.size() > largest_expanded
                            ? as_determinant(factor, value, /*is_logarithm=*/false)
                            : apply<T>(Op::straight_through, value, cofactor_expansion(factor.matrix));
  return method == Method::llt ? result * factor.validity(0) : result;
}

template <class T>
Var<T> SmallFactor<T>::log_abs_determinant() const {
  const elimination::Factor<T>& factor = state_->factor;
  const Var<T> value = elimination::ScaledDeterminant(factor).log_abs();
  return as_determinant(factor, value * factor.validity(0), /*is_logarithm=*/true);
}

}  // namespace lacuna::detail
