#pragma once

#include "codegen/ir/verifier.hpp"
#include "codegen/passes/dead_code.hpp"

namespace lacuna::detail::passes {

/// What follows each pass: removes dead code, and verifies what is left.
inline ir::Function tidy(ir::Function kernel, const Signature& signature) {
  remove_dead_code(kernel);
  ir::verify(kernel, ir::Level::abstract, signature);
  return kernel;
}

}  // namespace lacuna::detail::passes
