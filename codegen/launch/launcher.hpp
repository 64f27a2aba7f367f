#pragma once

#include <deque>
#include <mutex>
#include <random>
#include <vector>

#include "codegen/launch/derived_kernels.hpp"
#include "codegen/launch/executor.hpp"
#include "codegen/launch/gpu_executor.hpp"
#include "codegen/launch/kernel_cache.hpp"
#include "codegen/launch/profiler.hpp"

namespace lacuna::detail {

class Launcher;

struct LaunchState {
  Launcher* launcher = nullptr;
  Trace trace;
  Executor executor;
  std::vector<ArrayHandle> results;    ///< a scalar for each type that a kernel has returned
  HandleWatch* outer_watch = nullptr;  ///< of a kernel whose tracing waits while this launch computes a lazy array
};

/// The Recorder of any thread that has one.
class LaunchRecorder : public Recorder {
 public:
  /// Takes the place of Launcher::run.
  virtual void launch(Launcher& launcher, const CompiledKernel& kernel, const Trace& trace) = 0;

 protected:
  ~LaunchRecorder() = default;
};

/// A context's kernels, and the memory of finished launches, which later ones reuse. Safe from any thread.
class Launcher {
 public:
  explicit Launcher(ContextState& context) : profiler_(context), cache_(context, profiler_) {}

  [[nodiscard]] Profiler& profiler() { return profiler_; }
  [[nodiscard]] KernelCache& cache() { return cache_; }
  [[nodiscard]] DerivedKernels& derived() { return derived_; }

  /// Lends a state whose trace has just begun.
  LaunchState* begin(ContextState& context, const std::string& name);
  void end(LaunchState* state) noexcept;

  /// Runs what the cache found for `trace`, or hands it to whatever is differentiating on this thread.
  void launch(const CompiledKernel& kernel, const Trace& trace, Executor& executor);
  /// Runs it as it is, and throws its fault, if any. A GPU only begins to.
  void run(const CompiledKernel& kernel, const Trace& trace, Executor& executor);

 private:
  void execute_checked(const CompiledKernel& kernel, const Trace& trace, Executor& executor);
  void execute(const CompiledKernel& kernel, const Trace& trace, Executor& executor);

  Profiler profiler_;
  KernelCache cache_;
  DerivedKernels derived_;
  std::optional<GpuExecutor> gpu_executor_;
  std::mutex mutex_;
  std::deque<LaunchState> states_;
  std::vector<LaunchState*> idle_;
  std::uint32_t last_identity_ = std::random_device()();  // so that two contexts' traces differ too
};

}  // namespace lacuna::detail
