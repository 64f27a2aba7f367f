#pragma once

#include "snode/storage/tree_storage.hpp"
#include "snode/structure/scatter_plan.hpp"

namespace lacuna::detail {

/// Adds one thread's tiles to the tree. Other threads may be doing the same.
class ScatterTiles {
 public:
  /// `memory` is all zero, and is so again once every slot has been flushed.
  ScatterTiles(const ScatterPlan& plan, TreeStorage& tree, std::byte* memory)
      : plan_(plan), tree_(tree), memory_(memory) {}

  [[nodiscard]] const std::byte* memory() const { return memory_; }

  /// Empties the slot. Returns the coordinates of a cell that was outside the layout, if any. Throws MemoryError.
  std::optional<Cell> flush(int slot);

 private:
  /// A container that is known to be active.
  struct Target {
    Cell first_cell{};
    std::byte* chunk = nullptr;
    std::int64_t first_index = 0;  // in the chunk's planes
    bool is_active = false;
  };

  /// Cells of one row of one container, which wait while their memory is fetched.
  struct Run {
    std::byte* chunk;
    std::int64_t first_index;
    std::uint64_t cells;  // a bit for each
    std::byte* sums;
  };

  void mark_rows(const ScatterPlan::Header& header);
  void queue_row(Cell cell, std::uint64_t reached, std::byte* sums);
  [[nodiscard]] std::uint64_t drop_inactive(const Target& target, std::int64_t index, std::uint64_t run,
                                            std::byte* sums) const;
  void add_runs();
  const Target& target_of(const Cell& cell);

  const ScatterPlan& plan_;
  TreeStorage& tree_;
  std::byte* memory_;
  std::array<std::uint16_t, ScatterPlan::most_rows> rows_;  // of the tile being flushed, those that were reached
  int row_count_ = 0;
  std::array<std::uint64_t, ScatterPlan::most_rows> reached_{};  // for each row, a bit for each cell
  std::array<Target, 64> targets_{};
  std::array<Run, 32> runs_;
  int run_count_ = 0;
  std::optional<Cell> outside_;
};

}  // namespace lacuna::detail
