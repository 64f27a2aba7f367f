// A traced value that a stencil captures is the same wherever the stencil is evaluated. In
// `d.derivative(k[p] * s, 0)[p]`, the neighbors of p would use k[p] too, losing the derivative of k. That is refused.
#pragma once

#include "numerics/differences/discretize.hpp"

namespace lacuna::detail {
class Tracer;
}

namespace lacuna::detail::differences {

/// The traced values that one evaluation of a stencil takes from the kernel around it.
class Captures {
 public:
  /// Construct this just before the evaluation is traced.
  explicit Captures(Variables cell);

  /// `trace_term`, which also notes the values that the term captures.
  [[nodiscard]] Variable trace(const Term& term, Variables operands, Borders borders);

  /// Throws UsageError if a value that was used away from the cell along some axis varies with that coordinate.
  void require_uniform() const;

 private:
  void note(const Term& term, std::span<const std::uint32_t> operands);

  const Tracer* tracer_;
  Variables cell_;
  std::uint32_t first_own_ = 0;  // the first variable of the evaluation
  std::array<std::vector<std::uint32_t>, max_axes> used_away_;
};

}  // namespace lacuna::detail::differences
