// Finds the races between ranks, from the marks that each has made (codegen/reach/use_marks.hpp). Each element has a
// *judge*, which is its owner if it has one, and hears of every use by another rank.
#pragma once

#include "distributed/launch/tracked_stage.hpp"

namespace lacuna::detail::distributed {

/// Collective, and a `check` must follow. Gives the KernelError for a race that this rank has found, or null.
[[nodiscard]] std::exception_ptr find_race(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan);

}  // namespace lacuna::detail::distributed
