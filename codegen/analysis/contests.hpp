// A vector, a matrix or a struct is stored one number at a time. If two threads stored to one element together, it
// could end up with some numbers of each. So where the indices leave that open, the iterations hold a *contest* for
// each element, and only the first to claim the element stores to it.
//
// So `points[to[n]] = p` needs a contest, since `to` may repeat an index, and `points[n] = p` needs none.
#pragma once

#include "codegen/analysis/accesses.hpp"

namespace lacuna::detail::passes {

struct Contest {
  /// The stores that together replace one element: one for a vector, and one for each member of a struct.
  using Entry = std::vector<const MemoryAccess*>;

  int resource;  ///< the first that is stored to
  std::vector<Entry> entries;
};

std::vector<Contest> find_contests(const LoopAccesses& loop);

/// Whether two iterations may store different values to one place, even if that is a single number.
bool has_rival_stores(const LoopAccesses& loop);

}  // namespace lacuna::detail::passes
