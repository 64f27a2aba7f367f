#pragma once

#include <set>

#include "codegen/lower/task_builder.hpp"
#include "codegen/lower/tiling.hpp"

namespace lacuna::detail::passes {

/// Asks for a sweep's memory ahead of its use. A block is too short a run for the processor's own prefetcher, and the
/// few lines that a stencil needs of each neighbour are no run at all.
class SweepPrefetcher {
 public:
  SweepPrefetcher(TaskBuilder& code, const NodeInfo& node, const Tiling& tiling)
      : code_(code), node_(node), tiling_(tiling) {}

  /// Notes that the loop uses the field at this offset from the cell being visited.
  void note(int field, const Cell& offset);

  /// Before a container: the lines that a later container needs from its neighbours.
  void prefetch_borders(Expression entry);
  /// Before a tile: the same tile of a later container.
  void prefetch_tile(Expression entry, Expression index);

 private:
  struct Line {
    Cell step;
    int field;
    std::int64_t first_cell;

    auto operator<=>(const Line&) const = default;
  };

  void prefetch(Expression entry, const Cell& step, int field, Expression index);
  [[nodiscard]] Expression later(Expression entry, std::int64_t distance) const;

  TaskBuilder& code_;
  const NodeInfo& node_;
  const Tiling& tiling_;
  std::set<int> fields_;
  std::set<Line> borders_;
};

}  // namespace lacuna::detail::passes
