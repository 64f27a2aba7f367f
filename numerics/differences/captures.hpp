// A traced value that a stencil holds is one value, wherever the stencil is evaluated. In `d.derivative(k[p] * s,
// 0)[p]` the factor would be taken for the same at the neighbors of p, and its derivative lost. The trace shows that.
#pragma once

#include "numerics/differences/steps.hpp"

namespace lacuna::detail {
class Trace;
}

namespace lacuna::detail::differences {

/// The traced values that one evaluation of a stencil takes from the kernel around it.
class Captures {
 public:
  /// Make it just before the evaluation is traced.
  explicit Captures(Variables cell);

  /// `trace_step`, which also notes what the step takes.
  [[nodiscard]] Variable trace(const Step& step, Variables operands, Borders borders);

  /// Throws UsageError if a value that was used away from the cell along some axis varies with that coordinate.
  void require_uniform() const;

 private:
  void note(const Step& step, std::span<const std::uint32_t> operands);

  const Trace* trace_;
  Variables cell_;
  std::uint32_t first_own_ = 0;  // the first variable of the evaluation
  std::array<std::vector<std::uint32_t>, max_axes> used_away_;
};

}  // namespace lacuna::detail::differences
