#pragma once

#include "solvers/direct/simplicial/step_lists.hpp"
#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// The patterns of a symmetric matrix and of its L, in the order of elimination.
struct LdltPattern {
  /// An entry of a row of L.
  struct Multiplier {
    int column;
    int place;  ///< Among the items of `columns`.
  };

  LdltPattern(const std::shared_ptr<MemoryBudget>& memory, const Symbolic& symbolic);

  static std::int64_t bytes(const Symbolic& symbolic);

  StepLists<OrderedEntry> entries;  ///< Of the matrix's lower triangle, by row.
  StepLists<Multiplier> rows;       ///< Of L, without its diagonal. Each entry comes after those that it depends on.
  StepLists<int> columns;           ///< The same entries' rows, rising.
};

}  // namespace lacuna::detail
