// A pool or a log cannot grow while a task runs on a GPU, so a task that outgrows one has to run again. An addition or
// an append must not happen twice, so the first run is undone from a copy.
//
// A first pass that only activates would need no copy, but would not work for every task: the position of an append, or
// an index from `fetch_add`, is known only by doing the real writes.
#pragma once

#include "runtime/module/gpu_records.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/arguments.hpp"
#include "snode/storage/tree_image.hpp"

namespace lacuna::detail {

/// A copy of what a task is about to change. Callers hold a Gpu::Lock.
class GpuUndo {
 public:
  /// `fault` is the launch's record, since a lost write can cause a fault. Throws MemoryError.
  GpuUndo(const GpuEffects& effects, const Arguments& arguments, GpuFault* fault, TreeImage::Place place);

  /// Call this once the trees have settled. Their pools keep the room that they have gained.
  void restore() const;

 private:
  void save_tree(int tree, const GpuEffects& effects, const Resources& resources);
  void save_array(ArrayState& array);
  void transfer(ArrayState& array, const Allocation& copy, bool to_array) const;

  ContextState& context_;
  TreeImage::Place place_;
  GpuFault* fault_;
  GpuBuffer<GpuFault> earlier_fault_;
  std::vector<std::pair<TreeStorage*, TreeImage>> trees_;
  std::map<ArrayState*, Allocation> arrays_;
  GpuBuffer<std::byte> staging_;  // for the arrays whose copies are on the host
};

}  // namespace lacuna::detail
