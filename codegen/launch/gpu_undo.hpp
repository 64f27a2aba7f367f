// A pool or a log cannot grow while a task runs on a GPU, so a task that outgrows one has to run again. An addition or
// an append must not happen twice, and so the first run is taken back.
//
// A pass that only activates would need no copy, but cannot serve every task: where an append writes, or an index that
// `fetch_add` gave, is known only from the real writes.
#pragma once

#include "codegen/llvm/gpu_records.hpp"
#include "codegen/passes/program.hpp"
#include "codegen/trace/trace.hpp"
#include "snode/tree_image.hpp"

namespace lacuna::detail {

/// A copy, on the card, of what a task is about to change. Callers hold a Gpu::Turn.
class GpuUndo {
 public:
  /// `fault` is the launch's record, since a lost write can cause a fault. Throws MemoryError.
  GpuUndo(const GpuEffects& effects, const Trace& trace, GpuFault* fault);

  /// Call this once the trees have settled. Their pools keep the room that they have gained.
  void restore() const;

 private:
  void save_tree(int tree, const GpuEffects& effects, const ir::Resources& resources);
  void save_array(ArrayState& array);

  ContextState& context_;
  GpuFault* fault_;
  GpuBuffer<GpuFault> earlier_fault_;
  std::vector<std::pair<TreeStorage*, TreeImage>> trees_;
  std::map<ArrayState*, GpuBuffer<std::byte>> arrays_;
};

}  // namespace lacuna::detail
