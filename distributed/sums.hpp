// The floats of the ranks' arrays, added up and compared.
#pragma once

#include "distributed/blocks/cluster_state.hpp"
#include "distributed/ranks/elements.hpp"

namespace lacuna::detail::distributed {

[[nodiscard]] std::vector<double> floats_of(const ArrayState& array);

/// Collective. Members that are not floats keep this rank's values.
[[nodiscard]] ArrayHandle sum_over_ranks(Communicator& ranks, const ArrayHandle& own);

/// From now on, a tape that records a collective operation can reach the other ranks as it goes backward.
void introduce_to_tapes(const std::shared_ptr<ClusterState>& cluster);

}  // namespace lacuna::detail::distributed
