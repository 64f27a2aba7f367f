// A walk over all that a tree stores of one node, on the host.
#pragma once

#include <functional>

#include "io/restart/matching.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail::restart {

/// Cells count from their node's origin.
struct NodeVisitor {
  /// Called for each cell that is not in a shared block. If `on_cell` is empty, the cells are not visited.
  std::function<void(const Cell& cell, Place place, bool is_active)> on_cell{};
  /// Called for each interior cell of a node above, which has no block.
  std::function<void(int node, const Cell& cell)> on_interior{};
};

class NodeWalk {
 public:
  /// The node holds no blocks.
  static void run(const TreeStorage& tree, int node, const NodeVisitor& visitor) {
    if (node != 0) return NodeWalk(tree, visitor).walk(tree.structure().path_to(node), {}, {}, true);
    if (visitor.on_cell) visitor.on_cell({}, {}, true);
  }

 private:
  NodeWalk(const TreeStorage& tree, const NodeVisitor& visitor) : tree_(tree), visitor_(visitor) {}

  /// Visits the container of the first node of `path` that lies in one cell of its parent.
  void walk(std::span<const int> path, Place container, const Cell& parent_cell, bool is_parent_active) const {
    const int node = path.front();
    const NodeInfo& info = tree_.node(node);
    if (path.size() == 1 && !visitor_.on_cell) return;
    if (info.kind == NodeKind::hash) {
      for (const auto& [cell, block] : tree_.table(node).entries()) enter_block(path, block, cell);
      return;
    }
    Container cells{.first_cell = parent_cell};
    for (int axis = 0; axis < max_axes; ++axis) cells.first_cell[axis] *= info.extents[axis];
    for (std::int64_t index = 0; index < info.container_cells; ++index) {
      const Place place{container.block, container.index * info.container_cells + index};
      const Cell cell = cell_of(info, cells, index);
      const bool is_active = info.kind == NodeKind::bitmasked ? tree_.mask(node, place).test(0) : is_parent_active;
      if (info.kind == NodeKind::pointer) {
        enter_block(path, *tree_.slots(node, place), cell);
      } else if (path.size() > 1) {
        walk(path.subspan(1), place, cell, is_active);
      } else if (!info.is_list() || cell[tree_.structure().axes - 1] < info.capacity) {
        visitor_.on_cell(cell, place, is_active);
      }
    }
  }

  void enter_block(std::span<const int> path, BlockNumber block, const Cell& cell) const {
    if (block >= tree_.structure().shared_blocks) return walk(path.subspan(1), {block, 0}, cell, true);
    if (block == static_cast<BlockNumber>(Inactive::interior) && visitor_.on_interior)
      visitor_.on_interior(path.front(), cell);
  }

  const TreeStorage& tree_;
  const NodeVisitor& visitor_;
};

}  // namespace lacuna::detail::restart
