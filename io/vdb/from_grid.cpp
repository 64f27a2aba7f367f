#include <algorithm>
#include <climits>

#include <lacuna/snode/layout.hpp>

#include "core/fail.hpp"
#include "io/vdb/convert.hpp"
#include "io/vdb/grid_statistics.hpp"
#include "io/vdb/header.hpp"
#include "snode/gpu/residency.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {
namespace {

constexpr int leaf_side = VdbLeaf::DIM;
constexpr int lower_side = VdbLower::DIM;
constexpr int upper_side = VdbUpper::DIM;

/// The sizes and the ends of boxes are ints, and OpenVDB's own sums overflow at the last of them.
void require_int_coordinates(const openvdb::CoordBBox& extent) {
  for (int axis = 0; axis < 3 && !extent.empty(); ++axis) {
    const std::int64_t low = extent.min()[axis];
    const std::int64_t high = extent.max()[axis];
    if (low > INT_MIN && high < INT_MAX && high - low < INT_MAX) continue;
    fail<FileError>("the grid reaches from {} to {} along axis {}, too far for 32-bit coordinates", low, high, axis);
  }
}

/// Copies a grid into an empty tree whose last three nodes match OpenVDB's.
template <class Grid>
class Importer {
  using Statistics = GridStatistics<Grid>;
  using Leaf = typename Statistics::Leaf;
  using Tile = typename Statistics::Tile;

 public:
  Importer(const Statistics& statistics, const FieldHandle& field, bool activates_others)
      : statistics_(statistics),
        activates_others_(activates_others),
        tree_(*field.tree()),
        field_(field.index),
        cells_(tree_.structure().fields[field_].node) {}

  /// A file of a few bytes can hold tiles that stand for more cells than any memory does.
  void require_memory() const {
    std::int64_t leaves = std::ssize(statistics_.leaves);
    for (const Tile& tile : statistics_.tiles) leaves += becomes_active(tile) ? tile.cells() / VdbLeaf::SIZE : 0;
    const PoolInfo& pool = tree_.structure().pools[tree_.node(cells_).pool];
    const std::int64_t bytes = saturating_product(leaves, pool.chunk_bytes >> pool.chunk_shift);
    tree_.context()->memory()->require(bytes, fmt::format("a volume with {} blocks of 8 x 8 x 8 cells", leaves));
  }

  void copy() {
    constexpr std::int64_t grain = 64;
    // One thread takes all the blocks, so that they lie in memory in the order in which loops will visit them.
    std::vector<Place> blocks;
    blocks.reserve(statistics_.leaves.size());
    for (const Leaf* leaf : statistics_.leaves) blocks.push_back(activate_block(leaf->origin()));

    tree_.context()->parallel_for(std::ssize(blocks), grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) copy_leaf(*statistics_.leaves[index], blocks[index]);
    });
    for (const Tile& tile : statistics_.tiles) {
      if (becomes_active(tile)) {
        expand_tile(tile);
      } else {
        tree_.deactivate(node_with_side(tile.side), cell_at(tile.origin, tile.side),
                         statistics_.constant_for(tile.value));
      }
    }
  }

 private:
  [[nodiscard]] bool becomes_active(const Tile& tile) const {
    return tile.active || (activates_others_ && !statistics_.keeps(tile.value));
  }

  [[nodiscard]] VdbLeaf::NodeMaskType cells_to_activate(const Leaf& leaf) const {
    VdbLeaf::NodeMaskType active = leaf.getValueMask();
    for (auto cell = leaf.getValueMask().beginOff(); activates_others_ && cell; ++cell) {
      if (!statistics_.keeps(leaf.getValue(cell.pos()))) active.setOn(cell.pos());
    }
    return active;
  }

  /// The node whose cells are cubes of the given side.
  [[nodiscard]] int node_with_side(int side) const {
    int node = cells_;
    while (tree_.node(cells_).size[0] / tree_.node(node).size[0] < side) node = tree_.node(node).parent;
    return node;
  }

  /// The position is a multiple of the side.
  [[nodiscard]] static Cell cell_at(const openvdb::Coord& position, int side) {
    return {position[0] / side, position[1] / side, position[2] / side, 0};
  }

  Place activate_block(const openvdb::Coord& origin) {
    const int parent = tree_.node(cells_).parent;
    return tree_.inside(parent, tree_.activate(parent, cell_at(origin, leaf_side)));
  }

  /// Of each component.
  [[nodiscard]] auto planes_of(Place block) const {
    using Components = decltype(components_of(std::declval<typename Statistics::Value&>()));
    std::array<typename Components::pointer, Components::extent> planes{};
    for (int component = 0; auto& plane : planes)
      plane = reinterpret_cast<typename Components::pointer>(tree_.values(field_, component++, block));
    return planes;
  }

  /// Both libraries number the cells of a block alike, with z running fastest.
  void copy_leaf(const Leaf& leaf, Place block) {
    const VdbLeaf::NodeMaskType active = cells_to_activate(leaf);
    std::uint64_t* mask = tree_.mask(cells_, block).words();
    for (unsigned word = 0; word < VdbLeaf::NodeMaskType::WORD_COUNT; ++word) {
      mask[word] = active.getWord<std::uint64_t>(word);
    }
    const auto planes = planes_of(block);
    for (auto cell = active.beginOn(); cell; ++cell) {
      const auto value = components_of(leaf.getValue(cell.pos()));
      for (std::size_t component = 0; component < planes.size(); ++component)
        planes[component][cell.pos()] = value[component];
    }
    if (statistics_.interior) copy_inactive_cells(leaf, active, block);
  }

  /// The block starts out full of the background.
  void copy_inactive_cells(const Leaf& leaf, const VdbLeaf::NodeMaskType& active, Place block) {
    VdbLeaf::NodeMaskType interior;
    for (auto cell = active.beginOff(); cell; ++cell) {
      if (statistics_.constant_for(leaf.getValue(cell.pos())) == Inactive::interior) interior.setOn(cell.pos());
    }
    for (unsigned begin = interior.findFirstOn(); begin < VdbLeaf::SIZE;) {
      const unsigned end = interior.findNextOff(begin);
      tree_.fill_cells(cells_, {block.block, begin}, end - begin, Inactive::interior);
      begin = interior.findNextOn(end);
    }
  }

  void expand_tile(const Tile& tile) {
    for (const openvdb::Coord& step : openvdb::CoordBBox::createCube(openvdb::Coord(0), tile.side / leaf_side)) {
      const Place block = activate_block(tile.origin + (step << VdbLeaf::LOG2DIM));
      std::fill_n(tree_.mask(cells_, block).words(), VdbLeaf::NodeMaskType::WORD_COUNT, ~std::uint64_t{0});
      for (int component = 0; auto* const plane : planes_of(block))
        std::fill_n(plane, VdbLeaf::SIZE, components_of(tile.value)[component++]);
    }
  }

  const Statistics& statistics_;
  bool activates_others_;
  TreeStorage& tree_;
  int field_;
  int cells_;
};

Box<3> box_of(const openvdb::CoordBBox& box) {
  if (box.empty()) return {};
  const openvdb::Coord end = box.getEnd();
  return {{box.min().x(), box.min().y(), box.min().z()}, {end.x(), end.y(), end.z()}};
}

template <class T>
Volume<T> empty_volume(Context& context, const openvdb::GridBase& grid, const FieldOptions<T>& constants,
                       const PlaceFields<T>& place_fields) {
  Layout<3> layout;
  Volume<T> volume{.header = header_of(grid)};
  volume.cells =
      layout.root().hash().pointer(upper_side / lower_side).pointer(lower_side / leaf_side).bitmasked(leaf_side);
  volume.values = volume.cells.template place<T>(grid.getName().empty() ? "values" : grid.getName(), constants);
  if (place_fields) place_fields(volume.cells, constants);
  volume.tree = layout.finalize(context);
  set_cell_size(Internals::of(volume.values), cell_size_of(grid));
  return volume;
}

template <class T, class Grid>
Volume<T> copy_grid(Context& context, const Grid& grid, const PlaceFields<T>& place_fields,
                    OtherInactive other_inactive) {
  const GridStatistics<Grid> statistics(*Internals::of(context), grid);
  require_int_coordinates(statistics.extent);
  if (statistics.other_inactive_cells > 0 && other_inactive == OtherInactive::refuse) {
    fail<FileError>(
        "a field has two values for its inactive cells, and {} of the grid's hold others; set other_inactive "
        "to drop those values or to activate their cells",
        statistics.other_inactive_cells);
  }
  FieldOptions<T> constants{.background = same_bytes<T>(statistics.background)};
  if (statistics.interior) constants.interior = same_bytes<T>(*statistics.interior);
  Volume<T> volume = empty_volume(context, grid, constants, place_fields);

  const bool activates_others = other_inactive == OtherInactive::activate;
  openvdb::CoordBBox bounds = static_cast<const openvdb::GridBase&>(grid).evalActiveVoxelBoundingBox();
  if (activates_others) bounds.expand(statistics.other_inactive_bounds);
  volume.bounds = box_of(bounds);
  volume.lost_inactive_values = activates_others ? 0 : statistics.other_inactive_cells;

  Importer<Grid> importer(statistics, Internals::of(volume.values), activates_others);
  importer.require_memory();
  require_undistributed(*Internals::of(volume.values).tree(), "reading a VDB grid");
  const TreeAccess access(*Internals::of(volume.values).tree(), Use::write, TreeAccess::host_only);
  importer.copy();
  return volume;
}

}  // namespace

template <VdbValue T>
Volume<T> from_grid(Context& context, const openvdb::GridBase& grid, const PlaceFields<T>& place_fields,
                    OtherInactive other_inactive) {
  if constexpr (std::same_as<T, bool>) {
    if (find_grid_type(grid.type())->is_mask())
      return copy_grid<T>(context, static_cast<const openvdb::MaskGrid&>(grid), place_fields, other_inactive);
  }
  return copy_grid<T>(context, static_cast<const VdbGridOf<T>&>(grid), place_fields, other_inactive);
}

#define LACUNA_INSTANTIATE(T) \
  template Volume<T> from_grid<T>(Context&, const openvdb::GridBase&, const PlaceFields<T>&, OtherInactive);
LACUNA_FOR_EACH_VDB_VALUE(LACUNA_INSTANTIATE)
#undef LACUNA_INSTANTIATE

}  // namespace lacuna::detail
