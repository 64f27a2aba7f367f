// Copying a saved tree into one of another layout, cell by cell. Both must be on the host.
#pragma once

#include <span>

#include "io/restart/matching.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::restart {

/// Refuses `file` if the saved tree holds anything beyond the bounds of the target, or a list that is too long for it.
void require_room(const TreeStorage& saved, const Structure& target, std::span<const NodeMatch> matches,
                  const InputFile& file);

/// The target must be empty, and have room.
void transfer(const TreeStorage& saved, TreeStorage& target, std::span<const NodeMatch> matches);

}  // namespace lacuna::detail::restart
