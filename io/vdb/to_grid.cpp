// A layout's blocks may have any shape and need not line up with OpenVDB's leaves. So this first finds the leaves that
// live blocks touch, and then fills each one by reading the tree.
#include <climits>

#include "io/vdb/convert.hpp"
#include "io/vdb/footprint.hpp"
#include "io/vdb/header.hpp"
#include "snode/gpu/residency.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {
namespace {

using openvdb::Coord;
using openvdb::CoordBBox;

/// The cells of one leaf, as plain values.
class LeafCells {
 public:
  /// `values` has room for them all, and holds the background.
  LeafCells(const FieldHandle& field, std::byte* values)
      : tree_(*field.tree()), field_(field.index), info_(tree_.structure().fields[field_]), values_(values) {}

  /// The box lies in one leaf.
  void read(const CoordBBox& box) {
    // The loops count steps, since a coordinate can be the largest int.
    const Coord size = box.dim();
    for (int x = 0; x < size.x(); ++x) {
      for (int y = 0; y < size.y(); ++y) {
        for (int z = 0; z < size.z();) z += read_run(box.min().offsetBy(x, y, z), size.z() - z);
      }
    }
  }

  VdbLeaf::NodeMaskType active;

 private:
  /// Copies up to `most` cells along z, stopping at the end of their container. Returns how many.
  int read_run(const Coord& start, int most) {
    const NodeInfo& node = tree_.node(info_.node);
    const Cell cell{start.x() - node.origin[0], start.y() - node.origin[1], start.z() - node.origin[2], 0};
    const int within = cell[2] - floor_divide(cell[2], node.extents[2]) * node.extents[2];
    const int count = std::min(most, node.extents[2] - within);
    const Place place = tree_.find(info_.node, cell);
    const unsigned offset = VdbLeaf::coordToOffset(start);
    const int bytes = info_.element.bytes();
    if (info_.stride == bytes) {
      std::memcpy(values_ + offset * bytes, tree_.values(field_, 0, place), count * bytes);
    } else {
      for (int index = 0; index < count; ++index)
        tree_.read(field_, {place.block, place.index + index}, values_ + (offset + index) * bytes);
    }

    const auto activate = [&](std::int64_t index) { active.setOn(offset + index); };
    if (node.kind == NodeKind::bitmasked) {
      tree_.mask(info_.node, place).for_each_set(count, activate);
    } else if (tree_.is_active(info_.node, cell)) {
      for (int index = 0; index < count; ++index) activate(index);
    }
    return count;
  }

  const TreeStorage& tree_;
  int field_;
  const FieldInfo& info_;
  std::byte* values_;
};

template <class Grid>
class Exporter {
  using Value = typename Grid::ValueType;
  using Upper = typename Grid::TreeType::RootNodeType::ChildNodeType;
  using Lower = typename Upper::ChildNodeType;
  using Leaf = typename Lower::ChildNodeType;

 public:
  Exporter(const FieldHandle& field, Grid& target, Reservation& reservation)
      : field_(field), footprint_(field), target_(target), reservation_(reservation) {
    field.constant(Inactive::background, &background_);
    field.constant(Inactive::interior, &interior_);
  }

  void run() {
    require_fit(background_);
    require_fit(interior_);
    reservation_.require_from_system(std::ssize(footprint_.leaves) * leaf_bytes);
    auto& root = target_.tree().root();
    root.setBackground(background_, /*updateChildNodes=*/false);
    if (!same_value(interior_, background_)) {
      for (const CoordBBox& box : footprint_.interior) fill_interior(box);
    }

    constexpr std::int64_t grain = 32;
    std::vector<Piece> pieces(footprint_.leaves.size());
    field_.tree()->context()->parallel_for(std::ssize(pieces), grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) pieces[index] = make_piece(footprint_.leaves[index]);
    });
    for (std::size_t index = 0; Piece & piece : pieces) {
      if (piece.tile || piece.leaf) reserve_nodes_above(footprint_.leaves[index], VdbLeaf::DIM);
      if (piece.tile) root.addTile(VdbLower::LEVEL, footprint_.leaves[index], *piece.tile, /*state=*/true);
      if (piece.leaf) root.addLeaf(piece.leaf.release());
      ++index;
    }
  }

 private:
  /// Neither, where there is nothing but the background.
  struct Piece {
    std::unique_ptr<Leaf> leaf{};
    std::optional<Value> tile{};
  };

  /// With its values, which are bits for a leaf of bools.
  static constexpr std::int64_t leaf_bytes =
      sizeof(Leaf) + (std::same_as<Value, bool> ? 0 : sizeof(Value) * Leaf::SIZE);

  /// For the nodes that the tree still lacks, to hold a cube of this side.
  void reserve_nodes_above(const Coord& origin, int side) const {
    const auto& root = target_.tree().root();
    if (side < int{Upper::DIM} && root.template probeConstNode<Upper>(origin) == nullptr)
      reservation_.add(sizeof(Upper));
    if (side < int{Lower::DIM} && root.template probeConstNode<Lower>(origin) == nullptr)
      reservation_.add(sizeof(Lower));
  }

  void require_fit(const Value& value) const {
    constexpr double least_overflow = 65520;
    if (!is_half_) return;
    for (const double number : components_of(value)) {
      if (std::isfinite(number) && std::abs(number) >= least_overflow)
        fail("field '{}' holds {}, which is too large for save_as_half", field_.name(), number);
    }
  }

  void fill_interior(const CoordBBox& box) {
    if (box.max()[box.max().maxIndex()] > INT_MAX - static_cast<int>(VdbUpper::DIM)) {
      fail("cannot save an interior within {} cells of the largest int: OpenVDB overflows there", int{VdbUpper::DIM});
    }
    reserve_nodes_above(box.min(), box.dim()[box.minExtent()]);
    target_.tree().root().sparseFill(box, interior_, /*active=*/false);
  }

  [[nodiscard]] Piece make_piece(const Coord& origin) const {
    std::array<Value, VdbLeaf::SIZE> values;
    values.fill(background_);
    LeafCells cells(field_, reinterpret_cast<std::byte*>(values.data()));
    CoordBBox box(origin, origin.offsetBy(VdbLeaf::DIM - 1));
    box.intersect(footprint_.bounds());
    cells.read(box);
    for (const Value& value : values) require_fit(value);

    const auto is_background = [&](const Value& value) { return same_value(value, background_); };
    if (cells.active.isOff() && std::ranges::all_of(values, is_background)) return {};
    const auto bytes = std::as_bytes(std::span(values));
    if (cells.active.isOn() && !is_level_set_ && std::equal(bytes.begin() + sizeof(Value), bytes.end(), bytes.begin()))
      return {.tile = values[0]};

    reservation_.add(leaf_bytes);
    auto leaf = std::make_unique<Leaf>(origin, background_);
    for (unsigned cell = 0; cell < VdbLeaf::SIZE; ++cell) leaf->setValueOnly(cell, values[cell]);
    leaf->setValueMask(cells.active);
    return {.leaf = std::move(leaf)};
  }

  const FieldHandle& field_;
  Footprint footprint_;
  Grid& target_;
  Reservation& reservation_;
  bool is_half_ = target_.saveFloatAsHalf();
  bool is_level_set_ = target_.getGridClass() == openvdb::GRID_LEVEL_SET;  // OpenVDB's tools allow it no active tiles
  Value background_{};
  Value interior_{};
};

template <class... T>
void fill_grid(const FieldHandle& values, openvdb::GridBase& grid, Reservation& reservation,
               std::tuple<T...>* /*values*/) {
  const GridType& type = *find_grid_type(grid.type());
  ((type.holds(ElementTraits<T>::type) ? Exporter(values, static_cast<VdbGridOf<T>&>(grid), reservation).run()
                                       : void()),
   ...);
}

}  // namespace

openvdb::GridBase::Ptr to_grid(const FieldHandle& values, const VolumeHeader& header, Reservation& reservation) {
  require_undistributed(*values.tree(), "making a VDB grid");
  const ElementType element = values.tree()->structure().fields[values.index].element;
  if (header.save_as_half && !is_float(element.scalar))
    fail("field '{}' holds no floats, so it cannot be saved as half", values.name());
  openvdb::GridBase::Ptr grid = make_grid(std::string(grid_type_for(element).tree));
  set_header(*grid, header);
  set_cell_size(*grid, header, cell_size_of(values));
  const TreeAccess access(*values.tree(), Use::read, TreeAccess::host_only);
  fill_grid(values, *grid, reservation, static_cast<VdbValues*>(nullptr));
  return grid;
}

}  // namespace lacuna::detail
