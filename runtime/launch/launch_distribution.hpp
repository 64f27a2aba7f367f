#pragma once

#include "runtime/cpu/cpu_executor.hpp"
#include "runtime/module/compiled_kernel.hpp"
#include "runtime/trace/trace.hpp"
#include "snode/storage/distribution.hpp"

namespace lacuna::detail {

/// A Distribution that also intercepts the launches that use its tree. Every Distribution is one of these.
class LaunchDistribution : public Distribution {
 public:
  /// Takes the place of Launcher::run_here, on all ranks together.
  virtual void launch(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) = 0;
  /// Hears of a trace before its kernel is launched. The kernel alone no longer shows which numbers went where.
  virtual void study(const CompiledKernel& kernel, const Trace& trace) = 0;
  /// Calls `work`, which leads up to a launch. If it fails, the other ranks hear of that when they come to the launch.
  virtual void lead_up(std::string_view kernel, const std::function<void()>& work) = 0;
};

/// Null unless one of the launch's trees is distributed.
[[nodiscard]] inline LaunchDistribution* distribution_of(const Arguments& arguments) {
  for (const std::shared_ptr<TreeStorage>& tree : arguments.resources().trees) {
    if (tree->distribution() != nullptr) return static_cast<LaunchDistribution*>(tree->distribution());
  }
  return nullptr;
}

/// The name of each field that Bindings::shadow makes. Those of floats rank the terms of atomic minima and maxima.
inline constexpr std::string_view name_of_shadows = "a shadow";

inline constexpr std::string_view no_derivative_of_extrema =
    "atomic_min and atomic_max at computed indices have no derivative if several ranks may reach one element; take "
    "them inside no_grad, or reduce into a variable";

}  // namespace lacuna::detail
