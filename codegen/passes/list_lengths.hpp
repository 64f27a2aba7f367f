#pragma once

#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::passes {

/// Writing past the end of a list lengthens it. This spells that out as an atomic on the lengths, so that the later
/// passes see it, wherever the cell is not known to be in the list already.
ir::Function track_list_lengths(const ir::Function& kernel, const ir::Resources& resources);

}  // namespace lacuna::detail::passes
