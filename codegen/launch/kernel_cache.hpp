#pragma once

#include <map>
#include <mutex>
#include <optional>

#include <lacuna/codegen/launch/launch.hpp>

#include "codegen/launch/compiled_kernel.hpp"
#include "codegen/launch/profiler.hpp"
#include "codegen/llvm/ptx_compiler.hpp"
#include "codegen/trace/trace.hpp"

namespace lacuna::detail {

/// A context's compiled kernels, found by a hash of everything in a trace but its numbers. Safe from any thread.
///
/// Traces with one hash may still differ in their constants, and each set of those is a variant. A constant that keeps
/// changing becomes a parameter: a float at once, and an integer after a few values, since integers that are stencil
/// offsets or divisors are worth compiling in.
class KernelCache {
 public:
  KernelCache(ContextState& context, Profiler& profiler) : context_(context), profiler_(profiler) {}

  /// Throws UsageError for a kernel that is refused. The result lives as long as the cache.
  const CompiledKernel& find(const Trace& trace);
  /// Generates its code, if that is still to be done. The trace has its resources.
  void build(const CompiledKernel& kernel, const Trace& trace);

  /// The trace with every constant compiled in.
  static ir::Function simplified(const Trace& trace);
  std::string listing(const ir::Function& kernel, const Trace& trace, Listing form);

 private:
  struct Variant {
    std::vector<bool> parameters;
    std::vector<ir::Word> numbers;
    std::unique_ptr<CompiledKernel> kernel;

    [[nodiscard]] bool serves(const Trace& trace) const;
  };

  static std::vector<bool> choose_parameters(const Trace& trace, std::span<const Variant> earlier);
  [[nodiscard]] Variant compile(const Trace& trace, std::vector<bool> parameters) const;
  void generate(const CompiledKernel& kernel, const Trace& trace);
  [[nodiscard]] Target target(bool gpu) const;
  Jit& jit();
  PtxCompiler& ptx_compiler();

  ContextState& context_;
  Profiler& profiler_;

  // Launches of compiled kernels take only the second of these locks, which is never held for long.
  std::mutex llvm_mutex_;
  std::optional<Jit> jit_;
  std::optional<PtxCompiler> ptx_compiler_;
  std::mutex variants_mutex_;
  std::map<std::array<std::uint64_t, 6>, std::vector<Variant>> variants_;
};

}  // namespace lacuna::detail
