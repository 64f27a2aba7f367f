#include "snode/bulk/interior.hpp"

#include "snode/bulk/node_cells.hpp"
#include "snode/bulk/planes.hpp"

namespace lacuna::detail {
namespace {

/// Finds a node's stored containers and interior slots. The block lists cannot be used, since they leave out whatever
/// is below an inactive bit, and such cells can be interior.
class InteriorSearch {
 public:
  InteriorSearch(const TreeStorage& tree, int node, int shared_with)
      : tree_(tree), node_(tree.node(node)), path_(tree.structure().path_to(node)), shared_with_(shared_with) {
    if (path_.empty()) return;
    if (tree.node(path_[0]).kind != NodeKind::hash) {
      visit_container(0, {}, {});
      return;
    }
    for (const HashTable::Entry& entry : tree.table(path_[0]).entries()) visit_block(0, entry.block, widen(entry.cell));
  }

  std::vector<Region> tiles;
  std::vector<Container> containers;

 private:
  void visit_block(int depth, BlockNumber block, const Point& cell) {
    if (block >= tree_.structure().shared_blocks) return visit_container(depth + 1, {block, 0}, cell);
    if (block == static_cast<BlockNumber>(Inactive::background) ||
        tree_.structure().contains(path_[depth], shared_with_))
      return;
    const Region tile = Region::tile(cell, span_of(tree_.node(path_[depth]), node_)) & Region::of(node_);
    if (!tile.empty()) tiles.push_back(tile);
  }

  void visit_container(int depth, Place container, const Point& parent_cell) {
    const NodeInfo& info = tree_.node(path_[depth]);
    const Region cells = Region::tile(parent_cell, info.extents);
    if (&info == &node_) {
      const std::int64_t number = container.block * containers_in_block(info) + container.index;
      containers.push_back({static_cast<ContainerNumber>(number), narrow(cells.begin)});
      return;
    }
    Place place{container.block, container.index * info.container_cells};
    cells.for_each([&](const Point& cell) {
      if (info.kind == NodeKind::pointer) {
        visit_block(depth, *tree_.slots(path_[depth], place), cell);
      } else {
        visit_container(depth + 1, place, cell);
      }
      ++place.index;
    });
  }

  const TreeStorage& tree_;
  const NodeInfo& node_;
  std::vector<int> path_;
  int shared_with_;
};

/// Gives a constant to regions of a node, through the highest slots that they cover.
class Painter {
 public:
  Painter(TreeStorage& tree, int node, Inactive fill)
      : tree_(tree), node_(node), path_(tree.structure().path_to(node)), fill_(fill) {
    for (const int level : path_) is_private_.push_back(holds_no_other_field(level));
  }

  void paint(const Region& region, int depth = 0) {
    const int level = path_[depth];
    const NodeInfo& info = tree_.node(level);
    if (level == node_ && !info.holds_blocks()) return rest.push_back(region);
    const Cell span = span_of(info, tree_.node(node_));
    region.tiles(span).for_each([&](const Point& cell) {
      const Region whole = Region::tile(cell, span) & Region::of(tree_.node(node_));
      if (info.holds_blocks() && !tree_.is_active(level, narrow(cell))) {
        if (tree_.inside(level, tree_.find(level, narrow(cell))).block == static_cast<BlockNumber>(fill_)) return;
        if (is_private_[depth] && region.contains(whole)) return tree_.deactivate(level, narrow(cell), fill_);
      }
      if (level != node_) paint(region & whole, depth + 1);
    });
  }

  std::vector<Region> rest;  ///< what no slot could stand for

 private:
  [[nodiscard]] bool holds_no_other_field(int level) const {
    const Structure& structure = tree_.structure();
    return std::ranges::all_of(structure.fields, [&](const FieldInfo& field) {
      return !structure.contains(level, field.node) || structure.contains(node_, field.node) ||
             field.constants[0] == field.constants[1];
    });
  }

  TreeStorage& tree_;
  int node_;
  std::vector<int> path_;
  std::vector<bool> is_private_;  // by depth
  Inactive fill_;
};

bool constants_differ(const Plane& plane) {
  return std::memcmp(plane.constants[0], plane.constants[1], plane.bytes) != 0;
}

}  // namespace

bool has_interior(const Structure& structure, int field) {
  return std::ranges::any_of(planes_of_field(structure, field), constants_differ);
}

Interior interior_of(TreeStorage& tree, int field, const Point& offset, int shared_with) {
  const BrickShape shape(tree.structure().axes);
  const std::vector<Plane> planes = planes_of_field(tree.structure(), field);
  const auto telling = std::ranges::find_if(planes, constants_differ);
  if (telling == planes.end()) return {{}, {*tree.context(), shape, 0, 1, {}}};

  const int node = tree.structure().fields[field].node;
  InteriorSearch found(tree, node, shared_with);
  for (Region& tile : found.tiles) tile = tile + offset;
  const Parts parts(tree.node(node), found.containers);
  const auto add_part = [&](std::int64_t number, CellSet::Builder& result) {
    Part part = parts[number];
    part.cells = part.cells & Region::of(tree.node(node));
    if (part.cells.empty()) return;
    const std::byte* values = telling->at(tree, part.first);
    add_cells(result, shape, part, offset, [&](std::int64_t index, int count) {
      return telling->match(values + index * telling->stride, count, telling->constant(Inactive::interior));
    });
  };
  const CellSet matching(*tree.context(), shape, parts.size(), parts.grain(), add_part);
  return {std::move(found.tiles), matching - active_set(tree, node, offset)};
}

void paint(TreeStorage& tree, int node, const Interior& cells, Inactive fill) {
  if (cells.empty() || tree.structure().decider_of(node) == 0) return;
  Painter painter(tree, node, fill);
  for (const Region& tile : cells.tiles) painter.paint(tile);
  const BrickShape& shape = cells.cells.shape();
  const auto add_region = [&](std::int64_t number, CellSet::Builder& result) {
    const Region& region = painter.rest[number];
    region.tiles(shape.extents()).for_each([&](const Point& key) {
      result.add(narrow(key), shape.within(narrow(key), region));
    });
  };
  constexpr std::int64_t grain = 256;
  const CellSet rest(*tree.context(), shape, std::ssize(painter.rest), grain, add_region);
  const CellSet active = active_set(tree, node);
  deactivate(tree, node, rest - active, fill);
  deactivate(tree, node, cells.cells - active, fill);
}

}  // namespace lacuna::detail
