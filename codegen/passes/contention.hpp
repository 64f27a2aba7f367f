#pragma once

#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::passes {

/// Takes shared memory traffic out of parallel loops:
/// - atomics on one fixed place become a reduction, applied once after the loop, which also fixes their rounding;
/// - atomics on an element that no other iteration writes become a load and a store;
/// - a Scalar that the loop only reads is loaded once, before it.
ir::Function remove_contention(const ir::Function& kernel, const ir::Resources& resources);

}  // namespace lacuna::detail::passes
