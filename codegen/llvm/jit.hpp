// The CPU back end. No header outside this folder includes LLVM's.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>

#include "codegen/lower/program.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail {

/// Compiles programs for this processor. For one thread at a time.
class Jit {
 public:
  /// The options say where to keep object code between runs.
  explicit Jit(const ContextOptions& options);
  ~Jit();

  /// Sets the module's functions. They can be called while both `result.functions` and the Jit live. The first
  /// `compile` after that pointer has died unmaps the code, so releasing the pointer needs neither a lock nor the Jit.
  void compile(const Program& program, Module& result);

  /// The floats in one of this processor's vector registers, or Target's usual number if that is more.
  [[nodiscard]] int register_lanes() const;

  [[nodiscard]] std::string llvm_listing(const Program& program);
  [[nodiscard]] std::string assembly_listing(const Program& program);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lacuna::detail
