#pragma once

#include <atomic>
#include <chrono>

#include "codegen/llvm/jit.hpp"
#include "codegen/llvm/ptx_compiler.hpp"
#include "codegen/passes/footprint.hpp"
#include "codegen/passes/race_checks.hpp"
#include "core/gpu/stream.hpp"

namespace lacuna::detail {

/// A traced kernel or one derived from that. Its code is generated when it is first to run, which many never are: under
/// a tape or in forward mode, others run in their place.
struct CompiledKernel {
  CompiledKernel(ir::Function simplified, const ir::Resources& resources)
      : function(std::move(simplified)),
        footprint(passes::find_footprint(function, resources)),
        needs_race_checks(passes::has_checked_loop(function)) {}

  ir::Function function;
  passes::Footprint footprint;
  bool needs_race_checks;               ///< if so, DerivedKernels::checked runs in its place
  std::optional<ir::Function> literal;  ///< for the interpreter, if the kernel was traced
  mutable std::chrono::steady_clock::duration time_so_far{};

  // Set once, by KernelCache::build.
  mutable std::atomic<bool> is_built = false;
  mutable Program program;
  mutable std::vector<TaskFunction> functions;   ///< one for each task, here or in `gpu_functions`
  mutable std::optional<PtxCompiler::Code> ptx;  ///< emptied once the GPU has loaded it
  mutable std::vector<GpuFunction> gpu_functions;
};

}  // namespace lacuna::detail
