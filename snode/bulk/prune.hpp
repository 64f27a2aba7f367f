#pragma once

#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Like Tree::prune, but only for the nodes above `node` whose pruning has a derivative. The caller has announced a
/// change of topology.
void prune_above(TreeStorage& tree, int node);

}  // namespace lacuna::detail
