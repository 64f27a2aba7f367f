#pragma once

#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::passes {

/// Where a parallel loop loads the same element twice from data that it does not write, keeps only the first load. The
/// two indices of `x[to[n]] = 2 * x[to[n]]` are then one value.
ir::Function share_loads(const ir::Function& kernel, const ir::Resources& resources);

}  // namespace lacuna::detail::passes
