#pragma once

#include "distributed/blocks/part.hpp"

namespace lacuna::detail::distributed {

/// The active and the interior blocks in this rank's memory, whoever owns them.
[[nodiscard]] LACUNA_EXPORT Blocks occupied_blocks(const BlockLevel& level);

/// Collective. Cuts the division into shares of equal weight, and moves the blocks of these trees to their new owners.
/// The caller must move those of the division's other trees.
LACUNA_EXPORT void rebalance(Communicator& ranks, Division& division, const Parts& trees,
                             std::vector<WeightedBlock> weights);

}  // namespace lacuna::detail::distributed
