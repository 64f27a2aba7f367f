#pragma once

#include <cmath>

#include "solvers/direct/backend.hpp"
#include "solvers/direct/dense/pivot_search.hpp"

namespace lacuna::detail {

/// What the first `count` pivots of a panel add to the inertia and the determinant.
template <class T>
Pivots summarize_pivots(const Panel<T>& panel, int count) {
  Pivots pivots{.smallest = INFINITY,
                .stored_entries = trapezoid(panel.width, panel.height() - panel.width) * panel.side_count()};
  double product = 1;
  const auto add = [&](double pivot) {
    pivots.smallest = std::isfinite(pivot) ? std::min(pivots.smallest, std::abs(pivot)) : 0;
    pivots.negative += static_cast<int>(pivot < 0);
    product *= std::abs(pivot);
    if (product < 1e-100 || product > 1e100) pivots.log_determinant += std::log(std::exchange(product, 1));
  };
  for (int k = 0; k < count; ++k) {
    if (!panel.begins_pair(k)) {
      add(panel.at(k, k));
      continue;
    }
    const double a = panel.at(k, k);
    const double b = panel.subdiagonal[k];
    ++k;
    const double c = panel.at(k, k);
    const double outer_eigenvalue = (a + c) / 2 + std::copysign(std::hypot((a - c) / 2, b), a + c);
    add(outer_eigenvalue);
    add(PairInverse(a, b, c).determinant_over_b * (b / outer_eigenvalue));
  }
  pivots.log_determinant += std::log(product);
  pivots.sign = pivots.negative % 2 == 0 ? 1 : -1;
  if (panel.side_count() == 2) pivots.sign *= parity(panel.row_order) * parity(panel.column_order);
  return pivots;
}

inline Pivots join_pivots(const Pivots& a, const Pivots& b) {
  return {.negative = a.negative + b.negative,
          .sign = a.sign * b.sign,
          .log_determinant = a.log_determinant + b.log_determinant,
          .smallest = std::min(a.smallest, b.smallest),
          .stored_entries = a.stored_entries + b.stored_entries};
}

}  // namespace lacuna::detail
