#pragma once

#include "codegen/autodiff/activity.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::autodiff {

/// The point at which a `with_rule` is differentiated.
///
/// At repeated singular values, U and V have no derivative, though U f(S) V^T has one. Its off-diagonal part is a
/// divided difference of f, which first derivatives cannot show. So code that uses both the values and the vectors is
/// differentiated at a perturbed point, with the values slightly apart. The instruction's third region computes that
/// point.
enum class Perturbation : std::uint8_t {
  none,
  moved,
  /// Needing a perturbation is a fault: either the code that needs it is in another kernel, or the divided difference
  /// would itself be differentiated and lose all its digits.
  refused,
};

void choose_perturbations(ir::Region& code, bool is_differentiated_again);

/// The results at which to differentiate, given the true results. `inliner` is rewriting the instruction's function.
ir::Values perturbed(ir::Rewriter& inliner, const ir::Instruction& with_rule, const ir::Values& results);

/// Throws UsageError if the first region depends differentiably on anything but its inputs.
void refuse_active_captures(const ir::Instruction& with_rule, const Activity& activity);

}  // namespace lacuna::detail::autodiff
