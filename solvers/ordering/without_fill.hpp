// Eliminations that add no entry to the factor. No ordering can do better, and these take one pass to find.
#pragma once

#include <vector>

#include "sparse/storage/pattern.hpp"

namespace lacuna::detail {

/// Whether the vertices of a Graph cause no fill in the order of their numbers, as in chains, bands and dense blocks.
bool has_no_fill_as_numbered(const Pattern& edges);

/// The vertices of the trees that hang from a Graph or stand alone, in an order in which each has at most one neighbor
/// left.
std::vector<int> peel_trees(const Pattern& edges);

}  // namespace lacuna::detail
