// The CPU back end. No header outside this folder includes LLVM's.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>

#include "codegen/ir/fault.hpp"
#include "codegen/passes/program.hpp"

namespace lacuna::detail {

/// The machine code of a task. The arguments are those of Task::Argument.
using TaskFunction = void (*)(const ir::Word* inputs, std::int64_t begin, std::int64_t end, ir::Word* outputs,
                              void* const* cursors, ir::FaultSlot* faults);

/// Compiles programs for this processor. For one thread at a time.
class Jit {
 public:
  /// The same on every processor, so that reductions have the same bits on all of them.
  static constexpr int simd_lanes = 8;

  /// One for each task. They can be called while both this pointer and the Jit live. The next `compile` after the
  /// pointer has died unmaps them, so letting go of it needs neither a lock nor the Jit.
  using Functions = std::shared_ptr<const std::vector<TaskFunction>>;

  struct Code {
    Functions functions;
    bool from_cache = false;
  };

  /// The options say where to keep object code between runs.
  explicit Jit(const ContextOptions& options);
  ~Jit();

  [[nodiscard]] Code compile(const Program& program);

  [[nodiscard]] std::string llvm_listing(const Program& program);
  [[nodiscard]] std::string assembly_listing(const Program& program);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lacuna::detail
