#pragma once

#include "codegen/ir/builder.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::passes {

/// Which atomics to work on.
enum class Atomics {
  all,
  general,  ///< those that `is_general_update`
  /// Those of floats that are not sums, which have no derivative as they stand. A general one becomes a load and a
  /// store even if iterations may meet there, and its loop is then checked for races.
  nonlinear,
};

/// Whether it is an atomic other than a sum, a minimum or a maximum, as `*=` and a store to one component are.
bool is_general_update(const ir::Instruction& instruction);

/// Whether it is an atomic minimum or maximum of floats.
bool is_float_extremum(const ir::Instruction& instruction, const ir::Resources& resources);

/// Builds the load and the store that do what an atomic would, where no other thread writes.
void update_in_place(ir::Builder& builder, const ir::Resources& resources, const ir::Attributes& atomic,
                     const ir::Values& coordinates, const ir::Values& terms);

/// Takes shared memory traffic out of parallel loops:
/// - atomics on one fixed place become a reduction, applied once after the loop, which also fixes their rounding;
/// - atomics on an element that no other iteration writes become a load and a store;
/// - a Scalar that the loop only reads is loaded once, before it.
ir::Function remove_contention(const ir::Function& kernel, const ir::Resources& resources,
                               Atomics which = Atomics::all);

}  // namespace lacuna::detail::passes
