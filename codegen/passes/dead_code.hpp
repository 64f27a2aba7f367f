// Removes what no effect depends on: values, loads, carried values, and whole branches and loops. A `while` always
// stays, since it might never end.
//
// This pass is part of a kernel's meaning. Tracing `x[i] = 1` records a load of `x[i]` before the store, and the race
// analysis and autodiff must not take that load for a real one:
//
//     %old = load @x %i        =>      store @x %i, 1
//     store @x %i, 1
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

void remove_dead_code(ir::Function& function);

}  // namespace lacuna::detail::passes
