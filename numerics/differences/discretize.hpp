// Discretizing rewrites a stencil's terms so that no Difference is left, only arithmetic on reads at whole offsets.
// With a cell size of 1, `derivative(u, 0)` becomes `0.5 * (u[i + 1] - u[i - 1])`.
#pragma once

#include <deque>

#include "numerics/differences/term.hpp"

namespace lacuna::detail::differences {

/// The deque owns the terms, and the pointers between them own nothing, so destroying a long chain does not recurse.
struct Discretized {
  std::deque<Term> terms;  ///< each after its operands
  Terms components;
};

std::unique_ptr<const Discretized> discretize(const Terms& components);

/// Discretizes the stencil on first use, and caches the result. Throws UsageError for an empty handle.
const Discretized& discretized(const Handle& stencil);

enum class Borders { applied, ignored };

/// Traces a discretized term at a cell, given its operands' values. A Read or a Call gives the first of its results.
Variable trace_term(const Term& term, Variables operands, Variables cell, Borders borders = Borders::applied);

/// Traces all the terms, and gives the stencil's components.
std::vector<Variable> trace_components(const Discretized& stencil, Variables cell, Borders borders);

}  // namespace lacuna::detail::differences
