#pragma once

#include "core/entry_log.hpp"
#include "core/recorder.hpp"
#include "distributed/solve/backend.hpp"

namespace lacuna::detail::distributed {

struct BuilderEntries {
  Triplets triplets;
  /// If they are recorded: their differentiable product with an array that has a number for each column.
  Partial::Map multiply{};
};

/// Empties a matrix builder. The triplets count rows and columns in numbers, and not in blocks.
[[nodiscard]] BuilderEntries take_entries(const std::shared_ptr<EntryLog>& log, int block_size, bool is_recorded);

}  // namespace lacuna::detail::distributed
