#include "io/restart/decode.hpp"

#include <algorithm>

#include "io/restart/format.hpp"
#include "io/restart/stretch.hpp"

namespace lacuna::detail::restart {
namespace {

class Decoder {
 public:
  Decoder(TreeStorage& tree, const InputFile& file, Stretch& stretch)
      : tree_(tree), structure_(tree.structure()), file_(file), stretch_(stretch) {}

  /// Returns false if the stretch ended before the tree did.
  bool read_tree() {
    tree_.topology_changed() = true;
    read_node(0, 0, {{{0, 1}}});
    if (!has_stopped_ && stretch_.position() != file_.size() - checksum_bytes)
      file_.refuse_as_damaged("the tree ends at the wrong place");
    return !has_stopped_;
  }

 private:
  /// Calls `read` unless the stretch is used up, and tells whether that has read the whole of its block.
  bool read_block(const auto& read) {
    has_stopped_ = has_stopped_ || stretch_.is_used_up();
    if (has_stopped_) return false;
    const std::size_t start = stretch_.mark();
    read();
    if (!has_stopped_) stretch_.drop_since(start);
    return !has_stopped_;
  }

  template <class T>
  T read_number() {
    T number{};
    stretch_.read(&number, sizeof number);
    return number;
  }

  /// `reached` are the node's cells in this block that lie in active cells of its parent.
  void read_node(int index, BlockNumber block, const ActiveCells& reached) {
    if (has_stopped_) return;
    const NodeInfo& node = tree_.node(index);
    if (node.kind == NodeKind::hash) return read_hash(index);
    if (node.kind == NodeKind::pointer) return read_pointer(index, block, reached);
    const ActiveCells active = node.kind == NodeKind::bitmasked ? read_mask(index, block, reached) : reached;
    for (const int field : node.fields) {
      if (is_saved(structure_.fields[field])) read_field(field, block, active);
    }
    read_children(index, block, active);
  }

  void read_children(int parent, BlockNumber block, const ActiveCells& active = {{{0, 1}}}) {
    for (const int child : tree_.node(parent).children)
      read_node(child, block, active.divided(tree_.node(child).container_cells));
  }

  BitList read_bits(int node) {
    BitList bits(tree_.node(node).block_cells);
    stretch_.read(bits.bytes().data(), std::ssize(bits.bytes()));
    return bits;
  }

  void require_reached(const ActiveCells& active, const ActiveCells& reached) const {
    if (!reached.contains(active)) file_.refuse_as_damaged("a cell is active in one that is not");
  }

  ActiveCells read_mask(int node, BlockNumber block, const ActiveCells& reached) {
    BitList bits = read_bits(node);
    ActiveCells active = ActiveCells::of(bits);
    require_reached(active, reached);
    const Bits mask = tree_.mask(node, {block, 0});
    for (const auto& [begin, end] : active.runs) {
      for (std::int64_t cell = begin; cell < end; cell += Bits::word_bits)
        mask.set(cell, Bits::lowest(std::min<std::int64_t>(end - cell, Bits::word_bits)));
    }
    return active;
  }

  void read_pointer(int node, BlockNumber block, const ActiveCells& reached) {
    BlockNumber* const slots = tree_.slots(node, {block, 0});
    const std::size_t active_mask = stretch_.mark();
    BitList active = read_bits(node);
    require_reached(ActiveCells::of(active), reached);
    if (structure_.shared_blocks > 1) {
      const std::size_t interior_mask = stretch_.mark();
      read_bits(node).for_each_set([&](std::int64_t cell) {
        if (active.test(cell)) file_.refuse_as_damaged("a cell is both active and interior");
        slots[cell] = static_cast<BlockNumber>(Inactive::interior);
        stretch_.clear_bit(interior_mask, cell);
      });
    }
    active.for_each_set([&](std::int64_t cell) {
      if (read_block([&] { read_children(node, tree_.activate_slot(node, slots[cell])); }))
        stretch_.clear_bit(active_mask, cell);
    });
  }

  void read_hash(int index) {
    std::optional<Cell> last;
    const std::size_t place_of_count = stretch_.mark();
    auto count = read_number<std::uint64_t>();
    while (count > 0 && read_block([&] { read_hashed_cell(index, last); })) --count;
    stretch_.overwrite(place_of_count, count);
  }

  void read_hashed_cell(int index, std::optional<Cell>& last) {
    const NodeInfo& node = tree_.node(index);
    Cell cell{};
    stretch_.read(cell.data(), structure_.axes * sizeof(int));
    bool is_in_place = last < cell;
    for (int axis = 0; axis < structure_.axes; ++axis)
      is_in_place = is_in_place && cell[axis] >= node.low[axis] && cell[axis] <= node.high[axis];
    if (!is_in_place) file_.refuse_as_damaged("a cell of a hash node is out of place");
    last = cell;
    const auto slot = read_number<Slot>();
    if (slot == Slot::active) {
      read_children(index, tree_.activate(index, cell).block);
    } else if (slot == Slot::interior && structure_.shared_blocks > 1) {
      tree_.deactivate(index, cell, Inactive::interior);
    } else {
      file_.refuse_as_damaged("a cell of a hash node is in an unknown state");
    }
  }

  void read_field(int index, BlockNumber block, const ActiveCells& active) {
    const FieldInfo& field = structure_.fields[index];
    const int bytes = size_of(field.element.scalar);
    for (int component = 0; component < field.element.components; ++component) {
      std::byte* const plane = tree_.values(index, component, {block, 0});
      for (const auto& [begin, end] : active.runs) {
        if (field.stride == bytes) {
          stretch_.read(plane + begin * bytes, (end - begin) * bytes);
        } else {
          for (std::int64_t cell = begin; cell < end; ++cell) stretch_.read(plane + cell * field.stride, bytes);
        }
        require_legal(index, plane + begin * field.stride, end - begin);
      }
    }
    if (!has_interior(field) || structure_.decider_of(field.node) == 0) return;
    const BitList interior = read_bits(field.node);
    active.for_each_other(tree_.node(field.node).block_cells, [&](std::int64_t cell) {
      if (interior.test(cell)) tree_.write(index, {block, cell}, field.constant(Inactive::interior));
    });
  }

  /// Only bools and the lengths of lists have patterns of bits that are not valid values.
  void require_legal(int index, const std::byte* values, std::int64_t count) const {
    const FieldInfo& field = structure_.fields[index];
    if (field.element.scalar == ScalarType::boolean) {
      for (std::int64_t cell = 0; cell < count; ++cell) {
        if (values[cell * field.stride] > std::byte{1}) file_.refuse_as_damaged("a bool is neither true nor false");
      }
    }
    const auto list = std::ranges::find(structure_.nodes, index, &NodeInfo::lengths);
    if (list == structure_.nodes.end()) return;
    for (const int length : std::span(reinterpret_cast<const int*>(values), count)) {
      if (length < 0 || length > list->capacity) file_.refuse_as_damaged("a list has an impossible length");
    }
  }

  TreeStorage& tree_;
  const Structure& structure_;
  const InputFile& file_;
  Stretch& stretch_;
  bool has_stopped_ = false;
};

}  // namespace

void decode_tree(TreeStorage& tree, InputFile& file, const Team& team) {
  team.in_turn([&](distributed::Packet& baton) {
    Stretch stretch(file, team, baton);
    if (!stretch.is_empty()) baton = stretch.baton(Decoder(tree, file, stretch).read_tree());
  });
}

}  // namespace lacuna::detail::restart
