#pragma once

#include "codegen/launch/gpu_faults.hpp"
#include "codegen/launch/kernel_cache.hpp"

namespace lacuna::detail {

/// Queues compiled tasks on a context's GPU. Callers hold a Gpu::Turn.
///
/// Values pass from task to task on the card, so most launches return at once. A task is waited for only if it can take
/// blocks from a pool or write to a log, as neither can grow while it runs and only the host can give it more. One that
/// runs out is run again with more room, after a GpuUndo has taken back what it cannot do twice.
class GpuExecutor {
 public:
  GpuExecutor(ContextState& context, Profiler& profiler);
  void run(const CompiledKernel& kernel, const Trace& trace);

 private:
  class TaskRun;

  ContextState& context_;
  Profiler& profiler_;
  GpuFaults faults_;
  GpuBuffer<std::uint32_t> blocks_finished_;
  GpuBuffer<std::uint64_t> locals_;
  GpuBuffer<std::uint64_t> partial_totals_;
};

}  // namespace lacuna::detail
