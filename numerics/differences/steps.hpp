// A stencil once it is discretized: straight-line arithmetic on reads at whole offsets from a cell.
#pragma once

#include "numerics/differences/term.hpp"

namespace lacuna::detail::differences {

/// It points into the terms that it was made from.
struct Step {
  enum class Kind { read, call, pick, number, arithmetic };

  Kind kind;
  ScalarType type;
  std::vector<int> operands{};  ///< earlier steps
  const Source* source = nullptr;
  Offset offset{};  ///< of a read in cells, and of a call in half cells
  const Formula* formula = nullptr;
  int component = 0;  ///< that a pick takes from a read or a call
  double number = 0;
  Op op = Op::add;
};

struct Steps {
  std::vector<Step> list;
  std::vector<int> results;  ///< a step for each component
};

Steps discretize(const Terms& components);

/// Those of a stencil, which are made once. Throws UsageError for an empty handle.
const Steps& steps_of(const Handle& stencil);

enum class Borders { applied, ignored };

/// Traces one step at a cell, given the values of its operands. A read or a call gives the first of its results.
Variable trace_step(const Step& step, Variables operands, Variables cell, Borders borders = Borders::applied);

/// Traces them all, and gives the components.
std::vector<Variable> trace_steps(const Steps& steps, Variables cell, Borders borders);

}  // namespace lacuna::detail::differences
