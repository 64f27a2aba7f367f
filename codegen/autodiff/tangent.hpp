#pragma once

#include "codegen/autodiff/bindings.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

struct TangentOptions {
  bool is_constant = false;  ///< all that the kernel writes has a tangent of zero
  Order order = Order::first;
};

/// Forward mode: a kernel that does what this one does, and the same to the tangents of what it writes. Throws
/// UsageError if it has no derivative.
ir::Function make_tangent(const ir::Function& kernel, Bindings& bindings, const TangentOptions& options);

}  // namespace lacuna::detail::autodiff
