// What the fast paths of lowering take for granted, stated through TaskBuilder::assume in terms of the slow paths.
#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// States that the coordinates lie in the loop's box, or are an active cell of the swept node. That is why a sweep's
/// stores to the visited cell need neither a bounds check nor an activation.
void assume_in_loop(TaskBuilder& code, const ir::Instruction& loop, const Point& coordinates);

/// A stencil reaches cells through the tables of neighbours, with no bounds check. This states that a walk down the
/// tree, with all its checks, finds the `values` that the stencil has just loaded or stored.
void assume_same_as_walk(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                         const Values& values, const Values& guards);

}  // namespace lacuna::detail::passes
