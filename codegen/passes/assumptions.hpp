// What the fast paths of lowering take for granted, stated through TaskBuilder::assume in terms of the slow paths.
#pragma once

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

/// The iteration at these coordinates is one that the parallel loop has: it lies in the loop's box, or is an active
/// cell of the swept node. That is why a sweep's stores to its own cell need neither a check of bounds nor an
/// activation.
void assume_in_loop(TaskBuilder& code, const ir::Instruction& loop, const Point& coordinates);

/// A sweep reaches cells through its tables of neighbours, with no check of bounds. `values` are what such an access
/// has just loaded or stored, and a walk down the tree, with all its checks, finds the same.
void assume_same_as_walk(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                         const Values& values, const Values& guards);

}  // namespace lacuna::detail::passes
