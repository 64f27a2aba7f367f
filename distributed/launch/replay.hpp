// Carries out the writes that a stage has logged (codegen/reach/write_log.hpp). Those to a field go to the cell's
// owner. An array passes from rank to rank, and each applies its own.
#pragma once

#include "distributed/launch/tracked_stage.hpp"

namespace lacuna::detail::distributed {

/// Call this before the stage, with all the blocks of other ranks that it may write in one of the launch's trees.
void log_writes_to(const TrackedStage& stage, int tree, const Blocks& blocks);

/// Collective, and a `check` must follow. The logged arrays must hold what they did before the stage.
void replay_writes(Communicator& ranks, const TrackedStage& stage, const StagePlan& plan);

}  // namespace lacuna::detail::distributed
