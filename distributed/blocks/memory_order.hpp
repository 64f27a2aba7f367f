// Blocks that arrive from other ranks take the places of those that left, so a sweep would then jump about in memory,
// where the processor cannot prefetch for it.
#pragma once

#include "distributed/blocks/block_level.hpp"

namespace lacuna::detail::distributed {

/// Moves the blocks so that they lie in the order in which a sweep visits them, unless they nearly do. It works in
/// place.
LACUNA_EXPORT void sort_in_memory(const BlockLevel& level);

}  // namespace lacuna::detail::distributed
