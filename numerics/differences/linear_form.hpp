// A stencil at one cell, as a sum of coefficients times the values of one field or array.
#pragma once

#include <map>

#include "numerics/differences/discretize.hpp"

namespace lacuna::detail::differences {

struct LinearForm {
  /// The Term::index of a read of the unknown, and a component.
  using Unknown = std::pair<int, int>;

  std::map<Unknown, Variable> coefficients{};
  std::optional<Variable> constant{};
};

/// Traces the form of each component. Throws UsageError if the stencil is not linear in `unknown`, or never reads it.
std::vector<LinearForm> trace_linear_forms(const Discretized& stencil, const DataHandle& unknown, Variables cell);

}  // namespace lacuna::detail::differences
