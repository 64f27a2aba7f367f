// Reverse mode: builds the adjoint kernel of one stage. It works on the IR before lowering, so an adjoint is optimized
// like any other kernel, on either device.
//
//     y[i] = x[i] * x[i]     has the adjoint     g = y.grad[i];  y.grad[i] = 0;  x.grad[i] += 2 * x[i] * g
#pragma once

#include <optional>
#include <set>

#include "codegen/ir/ir.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

struct AdjointOptions {
  /// Treats all that the stage writes as constant, so the adjoint only zeroes the gradients of what the stage stores.
  bool is_constant = false;
  bool is_differentiated_again = false;
  /// The resources whose gradients are logically zero, although their memory may not have been cleared.
  std::set<int> zero_gradients{};
};

/// Both functions read the stage's resources as they were before the stage ran, and may write the resources that the
/// stage rereads.
struct Adjoint {
  ir::Function function;
  /// Runs before `function`. It applies the stage's deactivations to the gradients, and raises the Scalar resource
  /// `rows` to the number of rows that `function` saves.
  std::optional<ir::Function> prelude{};
  int rows = -1;
  std::int64_t fewest_rows = 0;
  /// An integer Scalar, or -1 if the adjoint is not differentiated again. While it is not zero, the adjoint *leans*: at
  /// each tie it gives one side far too much weight. tape/touching_ties.hpp says what that shows.
  int lean = -1;

  /// Whether the stage must run in order, so that both functions can repeat its claims of list positions.
  bool needs_order = false;
  /// The members of AdjointOptions::zero_gradients that `function` overwrites, so they need no clearing first. An
  /// array is overwritten only within the box of a loop.
  std::set<int> overwritten{};
  /// The resources whose gradients are logically zero afterwards, but have not been cleared.
  std::set<int> left_to_clear{};
};

/// `stage` is one result of `split_into_stages`. Throws UsageError if the stage has no derivative.
Adjoint make_adjoint(const ir::Function& stage, Bindings& bindings, const AdjointOptions& options);

}  // namespace lacuna::detail::autodiff
