#include "io/restart/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/restart/format.hpp"
#include "io/restart/node_walk.hpp"

namespace lacuna::detail::restart {
namespace {

/// The cells from `low` to `high`, both included. They may lie outside of any node, and of an `int`.
struct CellBox {
  std::array<std::int64_t, max_axes> low{};
  std::array<std::int64_t, max_axes> high{};

  [[nodiscard]] bool contains(const CellBox& other) const {
    return std::ranges::equal(low, other.low, std::less_equal()) &&
           std::ranges::equal(high, other.high, std::greater_equal());
  }
  [[nodiscard]] Cell first() const {
    Cell cell{};
    std::ranges::transform(low, cell.begin(), [](std::int64_t place) { return static_cast<int>(place); });
    return cell;
  }
};

CellBox bounds_of(const NodeInfo& node) {
  CellBox box;
  std::ranges::copy(node.low, box.low.begin());
  std::ranges::copy(node.high, box.high.begin());
  return box;
}

/// The cells of `fine` that lie in one cell of `coarse`, which is that node or one above it.
CellBox cells_within(const NodeInfo& coarse, const Cell& cell, const NodeInfo& fine) {
  CellBox box;
  for (int axis = 0; axis < max_axes; ++axis) {
    const std::int64_t side = fine.size[axis] / coarse.size[axis];
    box.low[axis] = cell[axis] * side;
    box.high[axis] = std::min<std::int64_t>(box.low[axis] + side - 1, fine.high[axis]);  // a list can end in a piece
  }
  return box;
}

Cell cell_above(const NodeInfo& fine, Cell cell, const NodeInfo& coarse) {
  for (int axis = 0; axis < max_axes; ++axis)
    cell[axis] = floor_divide(cell[axis], fine.size[axis] / coarse.size[axis]);
  return cell;
}

void for_each_cell(const Cell& first, const Cell& last, const auto& visit) {
  for (Cell cell = first;;) {
    visit(cell);
    int axis = max_axes - 1;
    for (; axis >= 0 && cell[axis] == last[axis]; --axis) cell[axis] = first[axis];
    if (axis < 0) return;
    ++cell[axis];
  }
}

/// The saved side of a match, in the target's coordinates.
class SavedNode {
 public:
  SavedNode(const TreeStorage& tree, const Structure& target, const NodeMatch& match)
      : tree_(tree), match_(match), from_(tree.node(match.saved)), to_(target.nodes[match.target]) {}

  [[nodiscard]] CellBox in_target(CellBox box) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      const std::int64_t shift = std::int64_t{from_.origin[axis]} - to_.origin[axis];
      box.low[axis] += shift;
      box.high[axis] += shift;
    }
    return box;
  }

  /// `cell` belongs to `node`, which is the matched node or an ancestor of it.
  [[nodiscard]] CellBox in_target(int node, const Cell& cell) const {
    return in_target(cells_within(tree_.node(node), cell, from_));
  }

  [[nodiscard]] bool holds_background(const FieldMatch& field, Place place) const {
    const FieldInfo& info = tree_.structure().fields[field.saved];
    const int bytes = size_of(info.element.scalar);
    for (int component = 0; component < info.element.components; ++component) {
      const std::byte* const background = info.constant(Inactive::background) + component * bytes;
      if (std::memcmp(tree_.values(field.saved, component, place), background, bytes) != 0) return false;
    }
    return true;
  }

  [[nodiscard]] bool holds_background(Place place) const {
    return std::ranges::all_of(match_.fields, [&](const FieldMatch& field) { return holds_background(field, place); });
  }

  [[nodiscard]] bool has_interior() const {
    return std::ranges::any_of(match_.fields, [&](const FieldMatch& field) {
      return restart::has_interior(tree_.structure().fields[field.saved]);
    });
  }

  /// Calls `visit` with the last cell of each list that has any. That cell may be inactive.
  void for_each_list_end(const auto& visit) const {
    if (!from_.is_list()) return;
    const auto on_length = [&](Cell cell, Place place, bool /*is_active*/) {
      int length = 0;
      tree_.read(from_.lengths, place, &length);
      cell[tree_.structure().axes - 1] = length - 1;
      if (length > 0) visit(in_target(match_.saved, cell));
    };
    NodeWalk::run(tree_, tree_.structure().fields[from_.lengths].node, {.on_cell = on_length});
  }

 private:
  const TreeStorage& tree_;
  const NodeMatch& match_;
  const NodeInfo& from_;
  const NodeInfo& to_;
};

class NodeTransfer {
 public:
  NodeTransfer(const TreeStorage& saved, TreeStorage& target, std::span<const NodeMatch> matches,
               const NodeMatch& match)
      : saved_(saved),
        target_(target),
        matches_(matches),
        match_(match),
        source_(saved, target.structure(), match),
        node_(target.node(match.target)),
        path_(target.structure().path_to(match.target)) {}

  /// This can make whole blocks inactive, so it comes before any `copy_cells`.
  void copy_interior() {
    if (!source_.has_interior()) return;
    const auto on_interior = [&](int node, const Cell& cell) {
      fill_interior(path_, source_.in_target(node, cell), node);
    };
    NodeWalk::run(saved_, match_.saved, {.on_interior = on_interior});
  }

  void copy_cells() {
    const CellBox bounds = bounds_of(node_);
    const auto on_cell = [&](const Cell& cell, Place place, bool is_active) {
      if (!is_active && source_.holds_background(place)) return;
      const CellBox there = source_.in_target(match_.saved, cell);
      if (!bounds.contains(there)) return;  // what rounded the saved node out to whole blocks
      const Place destination =
          is_active ? target_.activate(match_.target, there.first()) : make_interior(there.first());
      for (const FieldMatch& field : match_.fields) copy_value(field, place, destination);
    };
    NodeWalk::run(saved_, match_.saved, {.on_cell = on_cell});
    source_.for_each_list_end([&](const CellBox& end) {
      int& length = target_.activate_list(match_.target, end.first());
      length = std::max(length, end.first()[target_.structure().axes - 1] + 1);
    });
  }

 private:
  void copy_value(const FieldMatch& field, Place from, Place to) {
    const int bytes = size_of(target_.structure().fields[field.target].element.scalar);
    for (int component = 0; const int saved_component : field.components)
      std::memcpy(target_.values(field.target, component++, to), saved_.values(field.saved, saved_component, from),
                  bytes);
  }

  [[nodiscard]] bool is_restored_from_elsewhere(int field) const {
    return std::ranges::any_of(matches_, [&](const NodeMatch& other) {
      return &other != &match_ && std::ranges::count(other.fields, field, &FieldMatch::target) > 0;
    });
  }

  /// Activates the block that holds a cell of a node, and sets no bit of a mask in that block.
  Place own_place(int node, const Cell& cell) {
    int holder = target_.node(node).parent;
    while (holder > 0 && !target_.node(holder).holds_blocks()) holder = target_.node(holder).parent;
    if (holder > 0) target_.activate(holder, cell_above(target_.node(node), cell, target_.node(holder)));
    return target_.find(node, cell);
  }

  Place make_interior(const Cell& cell) {
    const Place place = own_place(match_.target, cell);
    for (const int field : node_.fields) {
      const FieldInfo& info = target_.structure().fields[field];
      if (has_interior(info) && !is_restored_from_elsewhere(field))
        target_.write(field, place, info.constant(Inactive::interior));
    }
    return place;
  }

  /// `deactivate` would activate the parent of a pointer's cell, which may be inactive too.
  void make_block_interior(int node, const Cell& cell) {
    if (target_.node(node).kind == NodeKind::hash) return target_.deactivate(node, cell, Inactive::interior);
    target_.reset_cells(node, own_place(node, cell), 1, Inactive::interior);
  }

  /// Making a node's cell interior affects every field below the node. That is right only for fields that lay below the
  /// saved interior cell too.
  [[nodiscard]] bool can_be_interior_whole(int node, int saved_node) const {
    return target_.node(node).holds_blocks() && std::ranges::all_of(matches_, [&](const NodeMatch& other) {
             return !target_.structure().contains(node, other.target) ||
                    saved_.structure().contains(saved_node, other.saved);
           });
  }

  /// Takes no blocks where the box covers whole cells of the nodes of `path`.
  void fill_interior(std::span<const int> path, const CellBox& box, int saved_node) {
    const NodeInfo& level = target_.node(path.front());
    const bool can_be_whole = can_be_interior_whole(path.front(), saved_node);
    const Cell first = cell_above(node_, box.first(), level);
    const Cell last = cell_above(node_, CellBox{.low = box.high}.first(), level);
    for_each_cell(first, last, [&](const Cell& cell) {
      if (path.size() == 1) return (void)make_interior(cell);
      CellBox part = cells_within(level, cell, node_);
      if (can_be_whole && box.contains(part)) return make_block_interior(path.front(), cell);
      for (int axis = 0; axis < max_axes; ++axis) {
        part.low[axis] = std::max(part.low[axis], box.low[axis]);
        part.high[axis] = std::min(part.high[axis], box.high[axis]);
      }
      fill_interior(path.subspan(1), part, saved_node);
    });
  }

  const TreeStorage& saved_;
  TreeStorage& target_;
  std::span<const NodeMatch> matches_;
  const NodeMatch& match_;
  SavedNode source_;
  const NodeInfo& node_;
  std::vector<int> path_;
};

}  // namespace

void require_room(const TreeStorage& saved, const Structure& target, std::span<const NodeMatch> matches,
                  const InputFile& file) {
  for (const NodeMatch& match : matches) {
    const SavedNode source(saved, target, match);
    const CellBox bounds = bounds_of(target.nodes[match.target]);
    if (bounds.contains(source.in_target(bounds_of(saved.node(match.saved))))) continue;
    const auto require_inside = [&](const CellBox& box) {
      if (bounds.contains(box)) return;
      file.refuse(fmt::format("it has cells of {} outside of {}, the bounds in this tree; make the layout larger",
                              printable(saved.structure().describe_node(match.saved)),
                              target.describe_bounds(match.target)));
    };
    // The cells of a dense node are active only because their block is.
    const bool is_dense = saved.node(match.saved).kind == NodeKind::dense;
    const auto on_cell = [&](const Cell& cell, Place place, bool is_active) {
      if ((is_active && !is_dense) || !source.holds_background(place))
        require_inside(source.in_target(match.saved, cell));
    };
    const auto on_interior = [&](int node, const Cell& cell) {
      if (source.has_interior()) require_inside(source.in_target(node, cell));
    };
    NodeWalk::run(saved, match.saved, {on_cell, on_interior});
    source.for_each_list_end(require_inside);
  }
}

void transfer(const TreeStorage& saved, TreeStorage& target, std::span<const NodeMatch> matches) {
  target.topology_changed() = true;
  for (const NodeMatch& match : matches) NodeTransfer(saved, target, matches, match).copy_interior();
  for (const NodeMatch& match : matches) NodeTransfer(saved, target, matches, match).copy_cells();
}

}  // namespace lacuna::detail::restart
