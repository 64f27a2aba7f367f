#pragma once

#include "codegen/ir/resources.hpp"
#include "codegen/passes/program.hpp"

namespace lacuna::detail::passes {

/// Cuts an optimized kernel into tasks, one for each parallel loop and one for each run of code between them, and
/// turns loops and accesses into address arithmetic for gangs of at most `lanes` lanes (a power of two).
Program lower(const ir::Function& kernel, const ir::Resources& resources, int lanes);

}  // namespace lacuna::detail::passes
