// The units of parallel work: whole containers, or pieces of those that are too large for one task.
#pragma once

#include "snode/bulk/region.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail {

inline constexpr std::int64_t task_cells = 1 << 15;

/// Extents of at most one task's worth of cells. Long rows are kept, and the other cuts fall on multiples of 8.
inline Cell task_extents(Point extents) {
  constexpr int whole = 8;
  const auto volume = [&] {
    return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, saturating_product);
  };
  for (std::int64_t& extent : extents) {
    while (extent > whole && volume() > task_cells) extent = round_up(divide_up(extent, 2), whole);
  }
  return narrow(extents);
}

struct Part {
  Place first;  ///< the container's first cell
  Region container;
  Region cells;
};

class Parts {
 public:
  Parts(const NodeInfo& node, std::span<const Container> containers)
      : node_(node),
        containers_(containers),
        extents_(task_extents(widen(node.extents))),
        pieces_(Region::at({}, node.extents).tiles(extents_)) {}

  [[nodiscard]] std::int64_t size() const { return std::ssize(containers_) * pieces_.volume(); }
  [[nodiscard]] std::int64_t grain() const { return std::min<std::int64_t>(8 * container_grain(node_), 1024); }

  [[nodiscard]] Part operator[](std::int64_t index) const {
    const std::int64_t pieces = pieces_.volume();
    const Container& container = containers_[pieces == 1 ? index : index / pieces];
    const Region whole = Region::at(widen(container.first_cell), node_.extents);
    const Place first = first_place(node_, container.number);
    if (pieces == 1) return {first, whole, whole};
    return {first, whole, whole & (Region::tile(pieces_.point_at(index % pieces), extents_) + whole.begin)};
  }

  template <class Visit>
  void for_each(ContextState& context, Visit visit) const {
    context.parallel_for(size(), grain(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) visit((*this)[index]);
    });
  }

 private:
  const NodeInfo& node_;
  std::span<const Container> containers_;
  Cell extents_;
  Region pieces_;
};

/// The first cell of the container that a cell of the parent holds. The node is not a hash node.
inline Place find_container(const TreeStorage& tree, int node, const Point& parent_cell) {
  if (node == 0) return {};
  const NodeInfo& info = tree.node(node);
  const Place inside = tree.inside(info.parent, tree.find(info.parent, narrow(parent_cell)));
  return {inside.block, inside.index * info.container_cells};
}

/// Like `find_container`, but activates the parent's cell first.
inline Place activate_container(TreeStorage& tree, int node, const Point& parent_cell) {
  if (node == 0) return {};
  const NodeInfo& info = tree.node(node);
  const Place inside = tree.inside(info.parent, tree.activate(info.parent, narrow(parent_cell)));
  return {inside.block, inside.index * info.container_cells};
}

}  // namespace lacuna::detail
