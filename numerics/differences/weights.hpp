// The weights of each difference and interpolation along one axis.
#pragma once

#include "numerics/differences/term.hpp"

namespace lacuna::detail::differences {

/// Weights a cell apart, over a common divisor. The first is `first` half cells from where the result belongs.
struct Weights {
  std::array<int, 5> numerators;
  int divisor;
  int first;

  /// `unit` is the cell size, to the power of the derivative.
  [[nodiscard]] WeightedSum along(int axis, double unit) const {
    WeightedSum sum{.taps = {}, .scale = 1 / (divisor * unit)};
    Offset halves{};
    halves[axis] = first;
    for (const int weight : numerators) {
      if (weight != 0) sum.taps.push_back({halves, weight});
      halves[axis] += 2;
    }
    return sum;
  }
};

// Each function takes the order of accuracy.

constexpr Weights midpoint(int order) { return order == 2 ? Weights{{1, 1}, 2, -1} : Weights{{-1, 9, 9, -1}, 16, -3}; }

constexpr Weights central_first(int order) {
  return order == 2 ? Weights{{-1, 0, 1}, 2, -2} : Weights{{1, -8, 0, 8, -1}, 12, -4};
}

constexpr Weights staggered_first(int order) {
  return order == 2 ? Weights{{-1, 1}, 1, -1} : Weights{{1, -27, 27, -1}, 24, -3};
}

constexpr Weights central_second(int order) {
  return order == 2 ? Weights{{1, -2, 1}, 1, -2} : Weights{{-1, 16, -30, 16, -1}, 12, -4};
}

/// Orders 3 and 4 read one cell downwind: without it, they would amplify some waves at any time step.
constexpr Weights backward_first(int order) {
  constexpr Weights all[] = {
      {{-1, 1}, 1, -2}, {{1, -4, 3}, 2, -4}, {{1, -6, 3, 2}, 6, -4}, {{-1, 6, -18, 10, 3}, 12, -6}};
  return all[order - 1];
}

}  // namespace lacuna::detail::differences
