// The arguments of the routines in pool_routines.cu.
#pragma once

#include "snode/gpu/teams.hpp"
#include "snode/gpu/views.hpp"

namespace lacuna::detail {

/// A team for each chunk that has one of the blocks from `begin` to `end`.
struct FillBlocks {
  Teams teams;
  const PoolView* pool;
  std::int64_t begin;
  std::int64_t end;
  Inactive fill;
  bool are_zero;  ///< the blocks are zero already, so planes of zeros are skipped
};

/// A team for each block on the free list from its top to position `teams.items`.
struct ResetFreeBlocks {
  Teams teams;
  const PoolView* pool;
  bool releases;  ///< whether to release the blocks that their slots refer to
};

/// Puts entries into a table that has none of them.
struct Rehash {
  std::span<const HashScheme::Entry> entries;
  HashScheme::View table;
  int axes;
};

struct RepairTable {
  HashScheme::View table;
  int axes;
};

}  // namespace lacuna::detail
