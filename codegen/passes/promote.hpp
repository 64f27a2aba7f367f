// Turns a trace's mutable variables into SSA values, without optimizing. Every later pass relies on each value having
// one definition. An outer variable that a branch or a serial loop assigns becomes a carried value, and one that a
// parallel loop assigns becomes a reduction (reductions.hpp). Operations that can fault get their `check`.
//
//     Float sum = 0;                         %total = parallel_for 0, %n (%i) {
//     parallel_for(n, [&](Int i) {             %x = load @x %i
//       sum += x[i];                  =>       reduce.add [0] %x
//     });                                    }
//                                            %sum = add 0, %total
#pragma once

#include <vector>

#include "codegen/ir/ir.hpp"
#include "runtime/module/compiler.hpp"

namespace lacuna::detail::passes {

/// Throws UsageError for a variable used out of its scope, or changed in a parallel loop other than by a reduction.
ir::Function promote(const Records& records, const Constants& constants, const Signature& signature);

}  // namespace lacuna::detail::passes
