#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

const std::shared_ptr<TreeStorage>& NodeHandle::tree() const {
  if (!layout) fail("an empty Node handle was used; get nodes from Layout::root");
  if (!layout->finalized) fail("a node was used before its layout was finalized");
  if (!layout->tree) fail("a node was used after its tree was destroyed");
  layout->tree->context()->require_alive("a node");
  return layout->tree;
}

FieldHandle NodeHandle::lengths() const {
  const Structure& structure = tree()->structure();
  layout->refuse_placeholder("lists");
  if (!structure.nodes[index].is_list())
    fail("{} has no lists: it is not a dynamic node", structure.describe_node(index));
  return {layout, structure.nodes[index].lengths};
}

std::array<LevelMap, max_axes> NodeHandle::map_to(const NodeHandle& other) const {
  if (tree() != other.tree()) fail("convert_index was given nodes of two different trees");
  const Structure& structure = tree()->structure();
  const NodeInfo& from = structure.nodes[index];
  const NodeInfo& to = structure.nodes[other.index];
  std::array<LevelMap, max_axes> maps;
  for (int axis = 0; axis < structure.axes; ++axis) {
    const auto [coarse, fine] = std::minmax(from.size[axis], to.size[axis]);
    if (fine % coarse != 0 || from.unbounded != to.unbounded) {
      fail("cannot convert an index from {} to {}: neither's cells are made of whole cells of the other",
           structure.describe_node(index), structure.describe_node(other.index));
    }
    maps[axis] = {from.origin[axis], from.size[axis] / coarse, to.size[axis] / coarse, to.origin[axis]};
  }
  return maps;
}

void NodeHandle::convert(std::span<int> cell, const NodeHandle& other) const {
  const std::array<LevelMap, max_axes> maps = map_to(other);
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    const LevelMap& map = maps[axis];
    const std::int64_t local = std::int64_t{cell[axis]} - map.from_origin;
    const std::int64_t result =
        (local / map.divisor - (local % map.divisor < 0 ? 1 : 0)) * map.multiplier + map.to_origin;
    if (!std::in_range<int>(result))
      fail("coordinate {} would become {}, which does not fit an int", cell[axis], result);
    cell[axis] = static_cast<int>(result);
  }
}

}  // namespace lacuna::detail
