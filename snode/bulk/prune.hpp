#pragma once

#include "snode/tree_storage.hpp"

namespace lacuna::detail {

/// Tree::prune for only the nodes above this one, and of those only the ones whose pruning has a derivative. The caller
/// has announced a change of topology.
void prune_above(TreeStorage& tree, int node);

}  // namespace lacuna::detail
