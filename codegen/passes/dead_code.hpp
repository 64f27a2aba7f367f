#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

/// Removes what no effect depends on: values, loads, carried values, and whole branches and loops. A `while` always
/// stays. Indexing memory only to write it leaves such a load, so this pass is part of a kernel's meaning.
void remove_dead_code(ir::Function& function);

}  // namespace lacuna::detail::passes
