#pragma once

#include "codegen/analysis/accesses.hpp"
#include "runtime/module/module.hpp"

namespace lacuna::detail::passes {

/// A GPU cannot allocate while a task runs. So the launch must know beforehand how many blocks and log entries the task
/// may need, and what to undo if they run out. This finds both for serial code, or for one iteration of the parallel
/// loop whose accesses are given.
GpuEffects find_gpu_effects(std::span<const ir::Instruction> code, const LoopAccesses* accesses,
                            const Signature& signature);

}  // namespace lacuna::detail::passes
