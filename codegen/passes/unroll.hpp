// Unrolls the short serial loops of a parallel loop, if their bounds are constants and they access memory. Their
// indices then have the form `base + constant`, just as if the loops had been written in C++:
//
//     for 0, 2 (%k) {                          atomic.add @u %cell, %w
//       atomic.add @u %cell + %k, %w     =>    atomic.add @u %cell + 1, %w
//     }
//
// It also unrolls, four trips at a time, a loop in which each lane loads along a row of its own.
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

ir::Function unroll_short_loops(const ir::Function& kernel);

}  // namespace lacuna::detail::passes
