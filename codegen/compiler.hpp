#pragma once

#include "codegen/ir/kernel_ir.hpp"
#include "runtime/module/compiler.hpp"

namespace lacuna::detail {

/// Wraps a function for the runtime, with what that needs to know of it.
KernelSource make_source(KernelIr kernel, const Signature& signature);

}  // namespace lacuna::detail
