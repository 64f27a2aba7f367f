#include "snode/tree_storage.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lacuna::detail {
namespace {

/// A cell as the cell of the parent that holds it, and its index in that container.
struct Split {
  Cell parent;
  std::int64_t index = 0;

  Split(const NodeInfo& node, const Cell& cell) {
    for (int axis = 0; axis < max_axes; ++axis) {
      const auto extent = static_cast<unsigned>(node.extents[axis]);
      parent[axis] =
          (extent & (extent - 1)) == 0 ? cell[axis] >> std::countr_zero(extent) : cell[axis] / node.extents[axis];
      index = index * extent + (cell[axis] - parent[axis] * node.extents[axis]);
    }
  }

  [[nodiscard]] Place in(const NodeInfo& node, Place container) const {
    return {container.block, container.index * node.container_cells + index};
  }
};

template <class Word>
void fill_words(std::byte* target, std::int64_t count, const std::byte* value) {
  Word word;
  std::memcpy(&word, value, sizeof(Word));
  std::fill_n(reinterpret_cast<Word*>(target), count, word);
}

void fill_values(std::byte* target, std::int64_t count, const std::byte* value, int bytes) {
  if (std::all_of(value, value + bytes, [&](std::byte part) { return part == *value; })) {
    std::memset(target, static_cast<int>(*value), count * bytes);
  } else if (bytes == 2) {
    fill_words<std::uint16_t>(target, count, value);
  } else if (bytes == 4) {
    fill_words<std::uint32_t>(target, count, value);
  } else {
    fill_words<std::uint64_t>(target, count, value);
  }
}

}  // namespace

TreeStorage::TreeStorage(Structure structure, std::shared_ptr<ContextState> context)
    : structure_(std::move(structure)), context_(std::move(context)) {
  for (int index = 0; index < std::ssize(structure_.pools); ++index) {
    Pool& pool = pools_.emplace_back(structure_, index, context_->memory());
    const BlockNumber fixed_blocks = index == 0 ? 1 : structure_.shared_blocks;
    for (BlockNumber block = 0; block < fixed_blocks; ++block) {
      fill_block(structure_.pools[index].owner, pool.take(), static_cast<Inactive>(block));
    }
  }
}

std::int64_t TreeStorage::bytes_held() const {
  std::int64_t bytes = lists_.bytes_held();
  for (const Pool& pool : pools_) bytes += pool.bytes_held();
  return bytes;
}

std::byte* TreeStorage::plane(int index, std::int64_t offset, Place first, int value_bytes) const {
  const Pool& pool = pools_[node(index).pool];
  const std::int64_t cell = pool.place_in_chunk(first.block) * node(index).block_cells + first.index;
  return pool.chunk_of(first.block) + offset + cell * value_bytes;
}

std::byte* TreeStorage::values(int field, int component, Place first) const {
  const FieldInfo& info = structure_.fields[field];
  return plane(info.node, info.planes[component], first, size_of(info.element.scalar));
}

BlockNumber* TreeStorage::slots(int index, Place first) const {
  return reinterpret_cast<BlockNumber*>(plane(index, node(index).plane, first, sizeof(BlockNumber)));
}

Bits TreeStorage::mask(int index, Place first) const {
  const Pool& pool = pools_[node(index).pool];
  return {reinterpret_cast<std::uint64_t*>(pool.chunk_of(first.block) + node(index).plane),
          pool.place_in_chunk(first.block) * node(index).block_cells + first.index};
}

void TreeStorage::read(int field, Place cell, void* element) const {
  const ElementType type = structure_.fields[field].element;
  const int bytes = size_of(type.scalar);
  for (int component = 0; component < type.components; ++component) {
    std::memcpy(static_cast<std::byte*>(element) + component * bytes, values(field, component, cell), bytes);
  }
}

void TreeStorage::write(int field, Place cell, const void* element) const {
  const ElementType type = structure_.fields[field].element;
  const int bytes = size_of(type.scalar);
  for (int component = 0; component < type.components; ++component) {
    std::memcpy(values(field, component, cell), static_cast<const std::byte*>(element) + component * bytes, bytes);
  }
}

Place TreeStorage::inside(int index, Place cell) const {
  if (node(index).kind != NodeKind::pointer) return cell;
  return {std::atomic_ref(*slots(index, cell)).load(std::memory_order_acquire), 0};
}

Place TreeStorage::find(int index, const Cell& cell) const {
  if (index == 0) return {};
  const NodeInfo& info = node(index);
  const Split split(info, cell);
  return split.in(info, inside(info.parent, find(info.parent, split.parent)));
}

bool TreeStorage::is_shared(int index, Place cell) const {
  return node(index).pool != 0 && cell.block < structure_.shared_blocks;
}

bool TreeStorage::is_active(int index, const Cell& cell) const {
  const NodeInfo& info = node(index);
  if (info.kind == NodeKind::bitmasked) return mask(index, find(index, cell)).test(0);
  if (info.kind == NodeKind::pointer) return inside(index, find(index, cell)).block >= structure_.shared_blocks;
  return index == 0 || is_active(info.parent, Split(info, cell).parent);
}

Place TreeStorage::activate(int index, const Cell& cell) {
  if (index == 0) return {};
  const NodeInfo& info = node(index);
  const Split split(info, cell);
  const Place place = split.in(info, inside(info.parent, activate(info.parent, split.parent)));
  if (info.kind == NodeKind::pointer) activate_slot(index, *slots(index, place));
  if (info.kind == NodeKind::bitmasked && mask(index, place).set(0) && !info.children.empty()) topology_changed_ = true;
  return place;
}

BlockNumber TreeStorage::activate_slot(int index, BlockNumber& slot) {
  const std::atomic_ref target(slot);
  BlockNumber current = target.load(std::memory_order_acquire);
  if (current >= structure_.shared_blocks) return current;

  Pool& pool = pools_[node(index).child_pool];
  const BlockNumber ready = pool.take();
  fill_block(index, ready, static_cast<Inactive>(current));
  if (!target.compare_exchange_strong(current, ready, std::memory_order_acq_rel)) {
    pool.give_back(ready);
    return current;
  }
  if (!topology_changed_.load(std::memory_order_relaxed)) topology_changed_ = true;
  return ready;
}

void TreeStorage::deactivate(int index, const Cell& cell, Inactive fill) {
  Place place = find(index, cell);
  const bool shared = is_shared(index, place);
  if (shared && place.block == static_cast<BlockNumber>(fill)) return;
  if (index != 0 && (shared || fill == Inactive::interior)) {
    activate(node(index).parent, Split(node(index), cell).parent);
    place = find(index, cell);
  }
  release_cells(index, place, 1);
  fill_cells(index, place, 1, fill);
}

void TreeStorage::clear() {
  for (int index = 0; index < std::ssize(pools_); ++index)
    pools_[index].reset(index == 0 ? 1 : structure_.shared_blocks);
  fill_block(0, 0, Inactive::background);
  topology_changed_ = true;
}

void TreeStorage::fill_block(int owner, BlockNumber block, Inactive fill) {
  if (owner == 0) return fill_cells(0, {}, 1, fill);
  for (const int child : node(owner).children) fill_cells(child, {block, 0}, node(child).container_cells, fill);
}

void TreeStorage::fill_cells(int index, Place first, std::int64_t count, Inactive fill) {
  const NodeInfo& info = node(index);
  if (info.kind == NodeKind::pointer) {
    std::fill_n(slots(index, first), count, static_cast<BlockNumber>(fill));
    return;
  }
  for (const int field : info.fields) {
    const FieldInfo& field_info = structure_.fields[field];
    const int bytes = size_of(field_info.element.scalar);
    for (int component = 0; component < field_info.element.components; ++component) {
      fill_values(values(field, component, first), count, field_info.constant(fill) + component * bytes, bytes);
    }
  }
  for (const int child : info.children) {
    const std::int64_t cells = node(child).container_cells;
    fill_cells(child, {first.block, first.index * cells}, count * cells, fill);
  }
}

/// Clears the masks of a run of cells and of all below them, and returns their blocks to the pools.
void TreeStorage::release_cells(int index, Place first, std::int64_t count) {
  const NodeInfo& info = node(index);
  const auto release_children = [&](Place container, std::int64_t containers) {
    for (const int child : info.children) {
      const std::int64_t cells = node(child).container_cells;
      release_cells(child, {container.block, container.index * cells}, containers * cells);
    }
  };
  if (info.kind != NodeKind::pointer) {
    const bool cleared = info.kind == NodeKind::bitmasked && mask(index, first).clear(count);
    if (cleared && !info.children.empty()) topology_changed_ = true;
    return release_children(first, count);
  }
  for (const BlockNumber block : std::span(slots(index, first), count)) {
    if (block < structure_.shared_blocks) continue;
    release_children({block, 0}, 1);
    pools_[info.child_pool].give_back(block);
    topology_changed_ = true;
  }
}

}  // namespace lacuna::detail
