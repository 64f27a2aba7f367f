// Forward mode: builds a kernel that computes tangents along with values. It applies to any kernel, so the tangent of
// an adjoint gives second derivatives.
//
//     y[i] = x[i] * x[i]     gains     y.tangent[i] = 2 * x[i] * x.tangent[i]
#pragma once

#include "codegen/autodiff/partials.hpp"
#include "codegen/ir/ir.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

struct TangentOptions {
  bool is_constant = false;  ///< all that the kernel writes has a tangent of zero
  Order order = Order::first;
};

/// Throws UsageError if the kernel has no derivative.
ir::Function make_tangent(const ir::Function& kernel, Bindings& bindings, const TangentOptions& options);

}  // namespace lacuna::detail::autodiff
