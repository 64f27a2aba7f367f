#pragma once

#include <limits>

#include <lacuna/solvers/direct_options.hpp>
#include <lacuna/solvers/status.hpp>

#include "solvers/direct/dense/panel.hpp"

namespace lacuna::detail {

struct PivotRule {
  Factorization method = Factorization::lu;
  double threshold = 0;
};

/// In an equilibrated matrix, an entry this small is rounding error.
template <class T>
inline constexpr T negligible = 2 * std::numeric_limits<T>::epsilon();

/// How far an elimination got. The columns before `end` are done; if the status is not ok, column `end` is at fault.
struct Progress {
  int end = 0;
  Status status = Status::ok;
};

/// Exchanges two rows and the same two columns. Both must have had the same pivots applied.
template <class T>
void exchange(Panel<T>& panel, int i, int j);

/// Threshold pivoting (Duff and Reid, 1983), one pivot at a time. Finds a stable pivot among the rows and columns of
/// `range`, moves it to the front and applies it to the rest of the range, until no stable pivot is left.
template <class T>
Progress eliminate_with_search(Panel<T>& panel, Range range, const PivotRule& rule, const Kernels<T>& kernels);

/// The inverse of the symmetric pivot [[a, b], [b, c]], formed so that nothing overflows when b dominates.
struct PairInverse {
  PairInverse(double a, double b, double c) : determinant_over_b((a / b) * c - b), a_over_b(a / b), c_over_b(c / b) {}

  [[nodiscard]] std::array<double, 2> operator()(double x, double y) const { return apply(x, y); }

  template <class Number>
  [[nodiscard]] std::array<Number, 2> apply(const Number& x, const Number& y) const {
    return {(c_over_b * x - y) / determinant_over_b, (a_over_b * y - x) / determinant_over_b};
  }

  double determinant_over_b;
  double a_over_b;
  double c_over_b;
};

}  // namespace lacuna::detail
