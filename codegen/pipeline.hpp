// Every pass, in order.
#pragma once

#include "codegen/lower/program.hpp"
#include "runtime/module/compiler.hpp"

namespace lacuna::detail::passes {

/// A traced kernel, before any derivative is taken.
struct Source {
  ir::Function literal;  ///< the kernel as it was written, which the interpreter runs
  ir::Function simplified;
};

/// Throws UsageError for a kernel that has no clear meaning.
Source run_front_end(const Records& records, const Constants& constants, const Signature& signature);

/// A simplified kernel, or a derivative of one, on its way to a device.
struct Lowered {
  ir::Function optimized;  ///< with its accesses still abstract
  Program program;
};

Lowered run_back_end(const ir::Function& kernel, const Signature& signature, const Target& target);

}  // namespace lacuna::detail::passes
