#pragma once

#include "runtime/cpu/backlog.hpp"
#include "runtime/cpu/long_sums.hpp"
#include "runtime/module/tile_plan.hpp"
#include "runtime/trace/resources.hpp"

namespace lacuna::detail {

/// Moves numbers between one thread's tiles and the array or the fields of their plan.
class TileTransfer {
 public:
  /// The part of a tile that is in use. It starts at the tile's first cell.
  struct Area {
    Cell corner;  ///< in a field, counted from the node's origin
    Cell extents;
  };

  /// `locks` is null if no other thread adds to the same cells. `own_array` is null, or stands in for an array's data.
  void begin(const TilePlan& plan, const Resources& resources, TileLocks* locks, std::byte* own_array,
             const std::shared_ptr<MemoryBudget>& budget);

  /// Starts to fetch the real cells of a window, or most of them, and changes nothing.
  void prefetch(const Area& window) const;
  /// Fills the area with copies, or with empty sums.
  void open(std::byte* tile, const Area& area);
  /// Adds the sums that were reached to their cells, and skips the cells that do not exist. Throws MemoryError.
  void close(std::byte* tile, const Area& area);
  /// The same for an area of one cell, if this `queues_cells`. Its sums may wait in the backlog until `finish`.
  void close_cell(std::byte* tile, const Cell& cell);
  void finish();

  [[nodiscard]] bool queues_cells() const {
    return tree_ == nullptr && locks_ != nullptr && plan_->use == TilePlan::Use::sums;
  }
  [[nodiscard]] const Backlog& backlog() const { return backlog_; }

  // For sums of `float`. Both throw MemoryError.

  /// Closes a part of a tile, and leaves that part open and empty.
  void flush(std::byte* tile, const Area& area);
  /// Drains the real cells, and activates none. `tile` may be any tile, and is not touched.
  void drain(std::byte* tile, const Area& area, LongSums& long_sums);

 private:
  /// Consecutive cells along one axis, which lie in one container and one box, or else all outside.
  struct Run {
    int start;  ///< in the tile
    int first;  ///< the coordinate there
    int length;
    int container;       ///< in a tree, the coordinate of the parent's cell
    std::int64_t index;  ///< what `first` adds to a cell's index, from the start of its container or array
    bool is_inside;
  };

  /// A run along each axis. Lists of runs and steps are aligned to the right, so the innermost loop is over entry 3.
  struct Piece {
    std::byte* tile;
    std::int64_t index;
    std::array<const Run*, max_axes> runs;
    bool is_inside;

    /// Aligned to the right.
    [[nodiscard]] Cell container() const {
      return {runs[0]->container, runs[1]->container, runs[2]->container, runs[3]->container};
    }
  };

  /// The number of the cell with index k is `offset + k * unit` bytes from the start of a chunk, or of an array's data.
  struct Plane {
    std::int64_t offset;
    std::int64_t unit;
  };

  /// A container, or a whole array.
  struct Target {
    Cell container{};  ///< aligned to the right
    std::byte* chunk = nullptr;
    std::int64_t first_index = 0;
    bool is_active = false;
  };

  void split(int axis, const Area& area);
  template <class Visit>
  void for_each_piece(std::byte* tile, const Area& area, Visit visit);
  /// Calls `visit(the row's first cell in the tile, that cell's index in the planes)`.
  template <class Visit>
  void for_each_row(const Piece& piece, Visit visit) const;
  /// Activates the container, if the plan's sums do that.
  const Target& target_of(const Piece& piece);
  /// Finds a container of the tree afresh. A passive search activates nothing, and tests whether the result is active.
  [[nodiscard]] Target find_target(const Cell& container, bool is_passive) const;
  [[nodiscard]] std::unique_lock<tbb::spin_mutex> lock_cells(const Piece& piece) const;
  template <class Word>
  void copy(const Piece& piece);
  template <class Number>
  void add(const Piece& piece);
  /// Activates the cells that were reached or, for passive sums, empties those that are inactive.
  template <class Number>
  void apply_mask(const Piece& piece, const Target& target);

  const TilePlan* plan_ = nullptr;
  const Resources* resources_ = nullptr;
  TileLocks* locks_ = nullptr;
  Backlog backlog_;
  TreeStorage* tree_ = nullptr;  // null for an array
  const NodeInfo* node_ = nullptr;
  Cell low_{};
  Cell high_{};
  std::array<std::int64_t, max_axes> tile_steps_{};  // in bytes, aligned to the right
  std::array<std::int64_t, max_axes> steps_{};       // of the index in the planes, likewise
  std::array<std::vector<Run>, max_axes> runs_;      // likewise
  std::vector<Plane> planes_;                        // for each component
  std::array<Target, 64> targets_{};                 // those lately used; an array has only the first
};

}  // namespace lacuna::detail
