#include "distributed/blocks/block_level.hpp"

#include "core/fail.hpp"
#include "snode/bulk/brick.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail::distributed {
namespace {

constexpr auto interior_block = static_cast<BlockNumber>(Inactive::interior);
/// In a packet, this stands for any block that is not shared.
constexpr std::uint8_t own_block = 2;

int find_block_node(const Structure& structure) {
  if (std::ranges::any_of(structure.nodes, &NodeInfo::is_list))
    fail("a layout with a dynamic node cannot be distributed");
  if (structure.fields.empty()) fail("a layout with no fields cannot be distributed");
  const int pool = structure.nodes[structure.fields.front().node].pool;
  const auto is_in_blocks = [&](const FieldInfo& field) { return structure.nodes[field.node].pool == pool; };
  const auto nests_blocks = [&](const NodeInfo& node) { return node.holds_blocks() && node.pool == pool; };
  if (pool == 0 || !std::ranges::all_of(structure.fields, is_in_blocks) ||
      std::ranges::any_of(structure.nodes, nests_blocks)) {
    fail(
        "a tree is distributed by its blocks, so all its fields must be on or below one last pointer or hash node, as "
        "in hash().bitmasked(8) or pointer(64).dense(8)");
  }
  return structure.pools[pool].owner;
}

void copy_numbers(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
                  std::int64_t count, int bytes) {
  if (to_stride == bytes && from_stride == bytes) return (void)std::memcpy(to, from, count * bytes);
  for (std::int64_t n = 0; n < count; ++n) std::memcpy(to + n * to_stride, from + n * from_stride, bytes);
}

void pack_some(const NumberRun& run, std::span<const std::int32_t> positions, Packet& packet) {
  with_bits_of(run, [&packet, positions, run](auto bits) {
    std::byte* next = extend(packet, positions.size() * sizeof bits);
    for (const std::int32_t position : positions) {
      std::memcpy(next, run.first + position * run.stride, sizeof bits);
      next += sizeof bits;
    }
  });
}

void unpack_some(const NumberRun& run, std::span<const std::int32_t> positions, PacketReader& reader) {
  with_bits_of(run, [&reader, positions, run](auto bits) {
    const std::byte* next = reader.take(positions.size() * sizeof bits).data();
    for (const std::int32_t position : positions) {
      std::memcpy(run.first + position * run.stride, next, sizeof bits);
      next += sizeof bits;
    }
  });
}

/// Searches the container that the first node of `path` has in one cell of its parent. The block lists would not do, as
/// an inactive cell of a bitmasked node can have interior blocks below it.
void add_interior_blocks(const TreeStorage& tree, std::span<const int> path, Place container, const Cell& parent_cell,
                         std::vector<Cell>& blocks) {
  const int node = path.front();
  const NodeInfo& info = tree.node(node);
  const auto enter = [&](const Cell& cell, Place inside) {
    if (info.holds_blocks() && inside.block < tree.structure().shared_blocks) {
      if (inside.block != interior_block) return;
      Region::tile(widen(cell), span_of(info, tree.node(path.back()))).for_each([&](const Point& block) {
        blocks.push_back(narrow(block));
      });
    } else if (path.size() > 1) {
      add_interior_blocks(tree, path.subspan(1), inside, cell, blocks);
    }
  };
  if (info.kind == NodeKind::hash) {
    for (const HashTable::Entry& entry : tree.table(node).entries()) enter(entry.cell, {entry.block, 0});
    return;
  }
  std::int64_t index = container.index * info.container_cells;
  Region::tile(widen(parent_cell), info.extents).for_each([&](const Point& cell) {
    enter(narrow(cell), tree.inside(node, {container.block, index++}));
  });
}

}  // namespace

void pack_run(const NumberRun& run, Packet& packet) {
  const int bytes = size_of(run.type);
  if (run.stride == bytes)
    return append_all<std::byte>(packet, {run.first, static_cast<std::size_t>(run.count * bytes)});
  copy_numbers(extend(packet, run.count * bytes), bytes, run.first, run.stride, run.count, bytes);
}

BlockLevel::BlockLevel(TreeStorage& tree) : tree_(tree), node_(find_block_node(tree.structure())) {
  for (int node = node_; node < std::ssize(tree.structure().nodes); ++node) {
    if (tree.node(node).kind == NodeKind::bitmasked && tree.structure().contains(node_, node))
      bitmasked_nodes_.push_back(node);
  }
}

Cell BlockLevel::cells_in_block(int node, std::string_view user) const {
  if (tree_.structure().contains(node_, node)) return span_of(tree_.node(node_), tree_.node(node));
  fail("{} uses a node above the blocks of a distributed tree, whose cells belong to no one rank; use a finer node",
       user);
}

Region BlockLevel::blocks_of(const Region& cells, const Cell& cells_in_block) const {
  return cells.empty() ? cells : cells.tiles(cells_in_block) & Region::of(tree_.node(node_));
}

Cell BlockLevel::cell_at(int node, std::int64_t position) const {
  Cell cell{};
  Cell scale{1, 1, 1, 1};
  for (; node != node_; node = tree_.node(node).parent) {
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      const int extent = tree_.node(node).extents[axis];
      cell[axis] += static_cast<int>(position % extent) * scale[axis];
      position /= extent;
      scale[axis] *= extent;
    }
  }
  return cell;
}

std::vector<int> BlockLevel::all_fields() const {
  std::vector<int> fields(tree_.structure().fields.size());
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

BlockNumber BlockLevel::find(const Cell& block) const { return tree_.inside(node_, tree_.find(node_, block)).block; }

BlockNumber BlockLevel::activate(const Cell& block) const {
  return tree_.inside(node_, tree_.activate(node_, block)).block;
}

void BlockLevel::remove(const Cell& block, Inactive fill) const {
  if (find(block) != static_cast<BlockNumber>(fill)) tree_.deactivate(node_, block, fill);
}

std::vector<Cell> BlockLevel::active_blocks() const {
  std::vector<Cell> blocks;
  for (const Container& container : tree_.lists().containers(node_)) {
    for_each_active(tree_, node_, container,
                    [&](std::int64_t index) { blocks.push_back(cell_of(tree_.node(node_), container, index)); });
  }
  return blocks;
}

std::vector<Cell> BlockLevel::interior_blocks() const {
  std::vector<Cell> blocks;
  if (tree_.structure().shared_blocks > 1) add_interior_blocks(tree_, tree_.structure().path_to(node_), {}, {}, blocks);
  return blocks;
}

std::int64_t BlockLevel::count_active_cells(BlockNumber number) const {
  std::int64_t count = 0;
  for (int node = node_; node < std::ssize(tree_.structure().nodes); ++node) {
    if (tree_.node(node).fields.empty()) continue;
    const int decider = tree_.structure().decider_of(node);
    const std::int64_t cells = tree_.node(node).block_cells;
    const std::int64_t bits = tree_.node(decider).block_cells;
    count += decider == node_ ? cells : tree_.mask(decider, {number, 0}).count_set(bits) * (cells / bits);
  }
  return count;
}

template <class Visit>
void BlockLevel::for_each_run(std::span<const int> fields, BlockNumber number, const Visit& visit) const {
  for (const int field : fields) {
    const FieldInfo& info = tree_.structure().fields[field];
    for (int component = 0; component < info.element.components; ++component) {
      visit(NumberRun{tree_.values(field, component, {number, 0}), info.stride, tree_.node(info.node).block_cells,
                      info.element.scalar});
    }
  }
}

std::vector<NumberRun> BlockLevel::runs_of(std::span<const int> fields, BlockNumber number) const {
  std::vector<NumberRun> runs;
  for_each_run(fields, number, [&](const NumberRun& run) { runs.push_back(run); });
  return runs;
}

void BlockLevel::pack(const Cell& block, std::span<const int> fields, Packet& packet, Positions positions) const {
  const BlockNumber number = find(block);
  append(packet, exists(number) ? own_block : static_cast<std::uint8_t>(number));
  if (!exists(number)) return;
  pack_masks(number, packet);
  for_each_run(fields, number,
               [&](const NumberRun& run) { positions ? pack_some(run, *positions, packet) : pack_run(run, packet); });
}

void BlockLevel::unpack(const Cell& block, std::span<const int> fields, PacketReader& reader,
                        Positions positions) const {
  const auto state = reader.read<std::uint8_t>();
  if (state != own_block) return remove(block, static_cast<Inactive>(state));
  const BlockNumber number = activate(block);
  for (const int node : bitmasked_nodes_) {
    const Bits mask = tree_.mask(node, {number, 0});
    for_each_word(tree_.node(node).block_cells, [&](std::int64_t index, int length) {
      const auto bits = reader.read<std::uint64_t>();
      const std::uint64_t old = mask.get(index, length);
      if (bits == old) return;
      mask.reset(index, old);
      mask.set(index, bits);
    });
  }
  for_each_run(fields, number, [&](const NumberRun& run) {
    if (positions) return unpack_some(run, *positions, reader);
    const int bytes = size_of(run.type);
    copy_numbers(run.first, run.stride, reader.take(run.count * bytes).data(), bytes, run.count, bytes);
  });
}

void BlockLevel::prefetch(const Cell& block, std::span<const int> fields, Positions positions) const {
  constexpr std::size_t usual_row = 8;
  const BlockNumber number = find(block);
  if (!exists(number)) return;
  for (const int node : bitmasked_nodes_) __builtin_prefetch(tree_.mask(node, {number, 0}).words());
  for_each_run(fields, number, [&](const NumberRun& run) {
    if (!positions) return __builtin_prefetch(run.first);
    for (std::size_t n = 0; n < positions->size(); n += usual_row)
      __builtin_prefetch(run.first + (*positions)[n] * run.stride);
  });
}

void BlockLevel::pack_masks(BlockNumber number, Packet& packet) const {
  for (const int node : bitmasked_nodes_) {
    const Bits mask = tree_.mask(node, {number, 0});
    const std::int64_t cells = tree_.node(node).block_cells;
    std::byte* const words = extend(packet, divide_up(cells, Bits::word_bits) * sizeof(std::uint64_t));
    for_each_word(cells, [&](std::int64_t index, int length) {
      const std::uint64_t bits = mask.get(index, length);
      std::memcpy(words + index / Bits::word_bits * sizeof bits, &bits, sizeof bits);
    });
  }
}

void BlockLevel::unite_masks(BlockNumber number, PacketReader& reader) const {
  for (const int node : bitmasked_nodes_) {
    const Bits mask = tree_.mask(node, {number, 0});
    for_each_word(tree_.node(node).block_cells, [&](std::int64_t index, int /*length*/) {
      const bool has_changed = mask.set(index, reader.read<std::uint64_t>());
      if (has_changed && !tree_.node(node).children.empty()) tree_.topology_changed() = true;
    });
  }
}

}  // namespace lacuna::detail::distributed
