#pragma once

#include <mutex>

#include "codegen/ir/resources.hpp"
#include "codegen/llvm/runtime.hpp"

namespace lacuna::detail {

/// A context's memory for scatters: a piece for each thread that has run one, kept from launch to launch.
class ScatterMemory {
 public:
  /// One thread's tiles for every scatter of a task.
  struct Piece {
    Allocation zeros;
    std::vector<ScatterRun> runs;
    std::vector<ir::Word> inputs;  ///< the task's, with this thread's addresses among them
  };

  explicit ScatterMemory(ContextState& context) : budget_(context.memory()) {}

  /// Throws MemoryError.
  [[nodiscard]] std::unique_ptr<Piece> begin(const Task& task, const ir::Resources& resources,
                                             std::span<const ir::Word> inputs);

  /// Adds what is left in the tiles to the trees, and takes the piece back.
  void finish(std::unique_ptr<Piece> piece, ir::FaultSlot& faults);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Piece>> idle_;
};

}  // namespace lacuna::detail
