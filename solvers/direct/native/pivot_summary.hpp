#pragma once

#include <cmath>

#include "solvers/direct/dense/pivot_search.hpp"
#include "solvers/direct/pivot_tally.hpp"

namespace lacuna::detail {

/// What the first `count` pivots of a panel add to the inertia and the determinant.
template <class T>
Pivots summarize_pivots(const Panel<T>& panel, int count) {
  PivotTally tally;
  for (int k = 0; k < count; ++k) {
    if (!panel.begins_pair(k)) {
      tally.add(panel.at(k, k));
      continue;
    }
    const double a = panel.at(k, k);
    const double b = panel.subdiagonal[k];
    ++k;
    const double c = panel.at(k, k);
    const double outer_eigenvalue = (a + c) / 2 + std::copysign(std::hypot((a - c) / 2, b), a + c);
    tally.add(outer_eigenvalue);
    tally.add(PairInverse(a, b, c).determinant_over_b * (b / outer_eigenvalue));
  }
  return tally.total(trapezoid(panel.width, panel.height() - panel.width) * panel.side_count(), panel.sign);
}

inline Pivots join_pivots(const Pivots& a, const Pivots& b) {
  return {.negative = a.negative + b.negative,
          .sign = a.sign * b.sign,
          .log_determinant = a.log_determinant + b.log_determinant,
          .smallest = std::min(a.smallest, b.smallest),
          .stored_entries = a.stored_entries + b.stored_entries};
}

}  // namespace lacuna::detail
