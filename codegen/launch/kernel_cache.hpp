#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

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
///
/// Beyond ContextOptions::kernel_limit, each new variant evicts those that were used longest ago. One that something
/// else holds stays and is not counted, since evicting it would free nothing.
class KernelCache {
 public:
  KernelCache(ContextState& context, Profiler& profiler) : context_(context), profiler_(profiler) {}

  /// Throws UsageError for a kernel that is refused.
  [[nodiscard]] std::shared_ptr<const CompiledKernel> find(const Trace& trace);
  /// Generates its code, if that is still to be done. The trace has its resources.
  void build(const CompiledKernel& kernel, const Trace& trace);

  /// The trace with every constant compiled in.
  static ir::Function simplified(const Trace& trace);
  std::string listing(const ir::Function& kernel, const Trace& trace, Listing form);

 private:
  struct Variant {
    std::vector<bool> parameters;
    std::vector<ir::Word> numbers;
    std::shared_ptr<const CompiledKernel> kernel;
    std::int64_t last_use = 0;

    [[nodiscard]] bool serves(const Trace& trace) const;
  };

  using Key = std::array<std::uint64_t, 6>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key[0] ^ key[2] ^ key[4]; }
  };

  /// These two need the lock of the variants. The first gives null if none serves.
  [[nodiscard]] std::shared_ptr<const CompiledKernel> use(std::span<Variant> variants, const Trace& trace);
  [[nodiscard]] std::shared_ptr<const CompiledKernel> evict_one();
  void evict_excess();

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
  std::int64_t last_serial_ = 0;
  std::mutex variants_mutex_;
  std::unordered_map<Key, std::vector<Variant>, KeyHash> variants_;
  std::int64_t uses_ = 0;
};

}  // namespace lacuna::detail
