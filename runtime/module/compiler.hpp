// The seam between running kernels and compiling them. The runtime sees no IR and no LLVM, and the compiler sees no
// live data: it is given records and a signature, and gives back a module.
#pragma once

#include <lacuna/core/context.hpp>
#include <lacuna/runtime/launch/launch.hpp>

#include "runtime/module/bindings.hpp"
#include "runtime/module/footprint.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/records.hpp"

namespace lacuna::detail {

class Arguments;
/// The compiler's own form of a kernel, which the runtime only keeps.
struct KernelIr;

/// A kernel that has been checked and analyzed. It has no code yet, and may never need any: under a tape or in forward
/// mode, derived kernels run in its place.
struct KernelSource {
  std::shared_ptr<const KernelIr> ir;
  Footprint footprint;
  bool needs_race_checks = false;  ///< if so, the result of `Compiler::add_race_checks` runs instead
};

/// For each number of a trace: the value to compile in, or nothing if the number is a parameter.
using Constants = std::vector<std::optional<Word>>;

/// `compile` and `listing` are for one thread at a time. The rest is safe from any thread.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Throws UsageError for a kernel that has no clear meaning.
  [[nodiscard]] virtual KernelSource analyze(const Records& records, const Constants& constants,
                                             const Signature& signature) const = 0;
  [[nodiscard]] virtual KernelSource add_race_checks(const KernelIr& kernel, Bindings& bindings,
                                                     const Target& target) const = 0;
  [[nodiscard]] virtual Flow find_flow(const KernelIr& kernel, const Signature& signature) const = 0;

  [[nodiscard]] virtual Module compile(const KernelIr& kernel, const Signature& signature, const Target& target) = 0;
  /// `form` may be any but Listing::adjoint and Listing::tangent.
  [[nodiscard]] virtual std::string listing(const KernelIr& kernel, const Signature& signature, const Target& target,
                                            Listing form) = 0;

  /// Runs a kernel with no module, for Execution::interpreter.
  virtual void interpret(const KernelIr& kernel, const Arguments& arguments, FaultSlot& faults) const = 0;
};

/// codegen/ defines this. The options must outlive the compiler.
std::unique_ptr<Compiler> make_compiler(const ContextOptions& options);

}  // namespace lacuna::detail
