#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "core/gpu/gpu.hpp"
#include "runtime/module/compiler.hpp"

namespace lacuna::detail {

struct Derivations;

/// A traced or derived kernel. Its module is built on first use.
///
/// A traced kernel is reference counted, and owns every kernel that is derived from it. So a reference to a derived
/// kernel is valid while the traced kernel is held. To keep a kernel beyond a launch, keep `shared()`.
struct CompiledKernel : KernelSource, std::enable_shared_from_this<CompiledKernel> {
  explicit CompiledKernel(KernelSource source) : KernelSource(std::move(source)) {}

  [[nodiscard]] std::shared_ptr<const CompiledKernel> shared() const { return {traced->shared_from_this(), this}; }

  const CompiledKernel* traced = this;
  mutable std::chrono::steady_clock::duration time_so_far{};

  mutable std::shared_ptr<Derivations> derivations;  ///< under the lock of the DerivationCache
  /// For a traced kernel: how many modules have been built for it and for the kernels derived from it.
  mutable std::atomic<int> builds = 0;
  /// How many entries the last run on a GPU wrote, by task and log. Guarded by the Gpu::Lock.
  mutable std::map<std::pair<const Task*, int>, std::int64_t> entries_seen;

  // Set once, by KernelCache::build.
  mutable std::atomic<bool> is_built = false;
  mutable Module module;
  mutable std::int64_t serial = 0;  ///< 0 until the module is built; unlike an address, never reused
  mutable Gpu::Functions gpu_functions;
};

}  // namespace lacuna::detail
