// Takes shared memory traffic out of parallel loops. Every `+=` on memory is traced as an atomic, which is slow, and
// LLVM cannot remove one, since it does not know what the other iterations do.
//
// - Atomics on one fixed place become a reduction, applied once after the loop. Their rounding is then repeatable.
// - Atomics on an element that no other iteration writes become a load and a store.
// - A Scalar that the loop only reads is loaded once, before the loop.
//
//     parallel_for 0, %n (%i) {            %total = parallel_for 0, %n (%i) {
//       %x = load @values %i                 %x = load @values %i
//       atomic.add @sum %x          =>       reduce.add [0] %x
//     }                                    }
//                                          atomic.add @sum %total
#pragma once

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/builder.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// Which atomics to work on.
enum class Atomics {
  all,
  general,  ///< the atomics for which `is_general_update` holds
  /// The atomics on floats other than sums, which have no derivative as they stand. A general update becomes a load and
  /// a store even if iterations may share the element, and its loop is then checked for races.
  nonlinear,
};

/// Whether the instruction is an atomic minimum or maximum of floats.
bool is_float_extremum(const ir::Instruction& instruction, const Signature& signature);

/// Builds the load and the store that do what an atomic would, where no other thread writes.
void update_in_place(ir::Builder& builder, const Signature& signature, const ir::Attributes& atomic,
                     const ir::Values& coordinates, const ir::Values& terms);

ir::Function remove_contention(const ir::Function& kernel, const Signature& signature, Atomics which = Atomics::all);

}  // namespace lacuna::detail::passes
