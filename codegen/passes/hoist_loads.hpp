// Where a serial loop loads the same element at every trip, from an array that its parallel loop does not write, loads
// it once before. The serial loop may never reach the load, so the bounds check stays behind:
//
//     for 0, %n (%j) {                 %here = load.passive @x %i
//       %here = load @x %i       =>    for 0, %n (%j) {
//       ...                              check in_range %i
//     }                                  ...
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

ir::Function hoist_loads(const ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
