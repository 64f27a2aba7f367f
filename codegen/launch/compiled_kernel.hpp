#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "codegen/llvm/jit.hpp"
#include "codegen/llvm/ptx_compiler.hpp"
#include "codegen/passes/footprint.hpp"
#include "codegen/passes/race_checks.hpp"
#include "core/gpu/gpu.hpp"

namespace lacuna::detail {

struct Derivations;

/// A traced kernel or one derived from that. Its code is generated when it is first to run, which many never are: under
/// a tape or in forward mode, others run in their place.
///
/// A traced kernel is shared and counted, and owns all that is derived from it. So a reference to a derived kernel is
/// good while anything holds the traced one, and whatever keeps a kernel beyond a launch keeps `shared()`.
struct CompiledKernel : std::enable_shared_from_this<CompiledKernel> {
  CompiledKernel(ir::Function simplified, const ir::Resources& resources)
      : function(std::move(simplified)),
        footprint(passes::find_footprint(function, resources)),
        needs_race_checks(passes::has_checked_loop(function)) {}

  [[nodiscard]] std::shared_ptr<const CompiledKernel> shared() const { return {traced->shared_from_this(), this}; }

  const CompiledKernel* traced = this;
  ir::Function function;
  passes::Footprint footprint;
  bool needs_race_checks;               ///< if so, DerivedKernels::checked runs in its place
  std::optional<ir::Function> literal;  ///< for the interpreter, if the kernel was traced
  mutable std::chrono::steady_clock::duration time_so_far{};

  mutable std::shared_ptr<Derivations> derivations;  ///< under the lock of DerivedKernels
  /// Of a traced kernel: how many have been built, of itself and of those derived from it.
  mutable std::atomic<int> builds = 0;
  /// In the last run on a GPU, by task and log. It is guarded by the card's turns.
  mutable std::map<std::pair<const Task*, int>, std::int64_t> entries_seen;

  // Set once, by KernelCache::build.
  mutable std::atomic<bool> is_built = false;
  mutable Program program;
  mutable std::int64_t serial = 0;   ///< unlike its address, never that of a later kernel
  mutable Jit::Functions functions;  ///< one for each task, here or in `gpu_functions`; null if there is no code
  mutable std::optional<PtxCompiler::Code> ptx;  ///< emptied once the GPU has loaded it
  mutable Gpu::Functions gpu_functions;
};

}  // namespace lacuna::detail
