#pragma once

#include <mutex>

#include "runtime/module/module.hpp"
#include "runtime/trace/resources.hpp"
#include "snode/storage/scatter_tiles.hpp"

namespace lacuna::detail {

/// One thread's state for one scatter of a task.
struct ScatterRun {
  const Scatter& scatter;
  ScatterTiles tiles;

  /// Reports any error as a fault.
  void flush(FaultSlot& faults, int slot) noexcept;
};

/// A context's memory for scatters. It has a piece for each thread that has run a scatter, and keeps the pieces from
/// launch to launch.
class ScatterMemory {
 public:
  /// One thread's tiles for every scatter of a task.
  struct Piece {
    Allocation zeros;
    std::vector<ScatterRun> runs;
    std::vector<Word> inputs;  ///< the task's inputs, with this thread's addresses filled in
  };

  explicit ScatterMemory(ContextState& context) : budget_(context.memory()) {}

  /// Throws MemoryError.
  [[nodiscard]] std::unique_ptr<Piece> begin(const Task& task, const Resources& resources,
                                             std::span<const Word> inputs);

  /// Adds what is left in the tiles to the trees, and takes the piece back.
  void finish(std::unique_ptr<Piece> piece, FaultSlot& faults);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Piece>> idle_;
};

}  // namespace lacuna::detail
