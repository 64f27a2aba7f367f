#include "snode/storage/tree_storage.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "snode/gpu/gpu_tree.hpp"
#include "snode/storage/tree_image.hpp"

namespace lacuna::detail {
namespace {

/// A cell as the cell of the parent that holds it, and its index in that container.
struct Split {
  Cell parent;
  std::int64_t index = 0;

  Split(const NodeInfo& node, const Cell& cell) {
    for (int axis = 0; axis < max_axes; ++axis) {
      const int extent = node.extents[axis];
      parent[axis] = floor_divide(cell[axis], extent);
      index = index * extent + (cell[axis] - parent[axis] * extent);
    }
  }

  /// The `index` of another cell, or -1 if that has another parent.
  [[nodiscard]] std::int64_t index_of_sibling(const NodeInfo& node, const Cell& cell) const {
    std::int64_t found = 0;
    for (int axis = 0; axis < max_axes; ++axis) {
      const std::int64_t within = cell[axis] - std::int64_t{parent[axis]} * node.extents[axis];
      if (within < 0 || within >= node.extents[axis]) return -1;
      found = found * node.extents[axis] + within;
    }
    return found;
  }

  [[nodiscard]] Place in(const NodeInfo& node, Place container) const {
    return {container.block, container.index * node.container_cells + index};
  }
};

template <class Word>
void fill_words(std::byte* target, std::int64_t count, const std::byte* value, int stride) {
  Word word;
  std::memcpy(&word, value, sizeof(Word));
  if (stride == sizeof(Word)) return (void)std::fill_n(reinterpret_cast<Word*>(target), count, word);
  for (std::int64_t index = 0; index < count; ++index) std::memcpy(target + index * stride, &word, sizeof(Word));
}

void fill_values(std::byte* target, std::int64_t count, const std::byte* value, int bytes, int stride) {
  if (stride == bytes && std::all_of(value, value + bytes, [&](std::byte part) { return part == *value; })) {
    return (void)std::memset(target, static_cast<int>(*value), count * bytes);
  }
  switch (bytes) {
    case 1: return fill_words<std::uint8_t>(target, count, value, stride);
    case 2: return fill_words<std::uint16_t>(target, count, value, stride);
    case 4: return fill_words<std::uint32_t>(target, count, value, stride);
    default: return fill_words<std::uint64_t>(target, count, value, stride);
  }
}

void raise_to(int& target, int value) {
  const std::atomic_ref shared(target);
  int seen = shared.load(std::memory_order_relaxed);
  while (seen < value && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace

TreeStorage::TreeStorage(Structure structure, std::shared_ptr<ContextState> context, std::weak_ptr<LayoutState> layout)
    : structure_(std::move(structure)),
      context_(std::move(context)),
      layout_(std::move(layout)),
      serial_(context_->next_serial()),
      cell_sizes_(structure_.fields.size()) {
  for (int field = 0; field < std::ssize(structure_.fields); ++field) {
    const FieldInfo& info = structure_.fields[field];
    if (info.role == Role::value || info.members == 0) continue;
    derivatives_.try_emplace(field, info.role, [this, field, tangent = info.tangent] {
      TreeImage::write_zeros(*this, field);
      if (tangent >= 0) derivative(tangent)->clear();
    });
  }
  if (context_->gpu()) {
    gpu_ = std::make_unique<GpuTree>(*this);
    return;
  }
  add_pools();
  for (int index = 0; index < std::ssize(pools_); ++index) {
    for (BlockNumber block = 0; block < structure_.fixed_blocks(index); ++block) {
      fill_block(structure_.pools[index].owner, pools_[index].take(), static_cast<Inactive>(block));
    }
  }
}

TreeStorage::~TreeStorage() = default;

Derivative* TreeStorage::derivative(int field) {
  const auto found = derivatives_.find(field);
  return found != derivatives_.end() ? &found->second : nullptr;
}

void TreeStorage::add_pools() {
  for (const int child : node(0).children) {
    if (node(child).kind == NodeKind::hash) tables_.try_emplace(child, structure_.axes, context_->memory());
  }
  for (int index = 0; index < std::ssize(structure_.pools); ++index) {
    pools_.emplace_back(structure_, index, context_->memory());
  }
}

std::int64_t TreeStorage::bytes_held() const {
  std::int64_t bytes = lists_.bytes_held();
  for (const Pool& pool : pools_) bytes += pool.bytes_held();
  for (const auto& [node, table] : tables_) bytes += table.bytes_held();
  return bytes;
}

std::byte* TreeStorage::plane(int node_index, std::int64_t offset, Place first, int value_bytes) const {
  const Pool& pool = pools_[node(node_index).pool];
  const std::int64_t cell = pool.place_in_chunk(first.block) * node(node_index).block_cells + first.index;
  return pool.chunk_of(first.block) + offset + cell * value_bytes;
}

std::byte* TreeStorage::values(int field, int component, Place first) const {
  const FieldInfo& info = structure_.fields[field];
  return plane(info.node, info.planes[component], first, info.stride);
}

BlockNumber* TreeStorage::slots(int node_index, Place first) const {
  return reinterpret_cast<BlockNumber*>(plane(node_index, node(node_index).plane, first, sizeof(BlockNumber)));
}

Bits TreeStorage::mask(int node_index, Place first) const {
  const Pool& pool = pools_[node(node_index).pool];
  return {reinterpret_cast<std::uint64_t*>(pool.chunk_of(first.block) + node(node_index).plane),
          pool.place_in_chunk(first.block) * node(node_index).block_cells + first.index};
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

Place TreeStorage::inside(int node_index, Place cell) const {
  if (node(node_index).kind != NodeKind::pointer) return cell;
  return {std::atomic_ref(*slots(node_index, cell)).load(std::memory_order_acquire), 0};
}

Place TreeStorage::find(int node_index, const Cell& cell) const {
  if (node_index == 0) return {};
  const NodeInfo& info = node(node_index);
  if (info.kind == NodeKind::hash) return {table(node_index).find(cell), 0};
  const Split split(info, cell);
  return split.in(info, inside(info.parent, find(info.parent, split.parent)));
}

bool TreeStorage::is_shared(int node_index, Place cell) const {
  return node(node_index).pool != 0 && cell.block < structure_.shared_blocks;
}

bool TreeStorage::is_active(int node_index, const Cell& cell) const {
  const NodeInfo& info = node(node_index);
  if (info.kind == NodeKind::bitmasked) return mask(node_index, find(node_index, cell)).test(0);
  if (info.holds_blocks()) return inside(node_index, find(node_index, cell)).block >= structure_.shared_blocks;
  return node_index == 0 || is_active(info.parent, Split(info, cell).parent);
}

/// Makes a block that reads as the shared one `current`, and offers it to `publish`, which returns the winner.
template <class Publish>
BlockNumber TreeStorage::activate_block(int owner, BlockNumber current, Publish publish) {
  if (current >= structure_.shared_blocks) return current;
  Pool& pool = pools_[node(owner).child_pool];
  const BlockNumber ready = pool.take();
  fill_block(owner, ready, static_cast<Inactive>(current));
  try {
    current = publish(ready);
  } catch (...) {
    pool.give_back(ready);
    throw;
  }
  if (current != ready) pool.give_back(ready);
  if (!topology_changed_.load(std::memory_order_relaxed)) topology_changed_ = true;
  return current;
}

Place TreeStorage::activate(int node_index, const Cell& cell) {
  if (node_index == 0) return {};
  const NodeInfo& info = node(node_index);
  if (info.kind == NodeKind::hash) {
    HashTable& slots = tables_.at(node_index);
    const auto publish = [&](BlockNumber ready) { return slots.insert(cell, ready, structure_.shared_blocks); };
    return {activate_block(node_index, slots.find(cell), publish), 0};
  }
  const Split split(info, cell);
  const Place place = split.in(info, inside(info.parent, activate(info.parent, split.parent)));
  if (info.kind == NodeKind::pointer) activate_slot(node_index, *slots(node_index, place));
  if (info.kind == NodeKind::bitmasked && mask(node_index, place).set(0) && !info.children.empty())
    topology_changed_ = true;
  if (info.is_list()) raise_to(activate_list(node_index, cell), cell[structure_.axes - 1] + 1);
  return place;
}

BlockNumber TreeStorage::activate_slot(int node_index, BlockNumber& slot) {
  const std::atomic_ref target(slot);
  BlockNumber current = target.load(std::memory_order_acquire);
  return activate_block(node_index, current, [&](BlockNumber ready) {
    return target.compare_exchange_strong(current, ready, std::memory_order_acq_rel) ? ready : current;
  });
}

int& TreeStorage::activate_list(int node_index, const Cell& cell) {
  const int field = node(node_index).lengths;
  return *reinterpret_cast<int*>(values(field, 0, activate(structure_.fields[field].node, structure_.list_of(cell))));
}

int TreeStorage::length(int node_index, const Cell& cell) const {
  const int field = node(node_index).lengths;
  int& count = *reinterpret_cast<int*>(values(field, 0, find(structure_.fields[field].node, structure_.list_of(cell))));
  return std::min(std::atomic_ref(count).load(std::memory_order_relaxed), node(node_index).capacity);
}

void TreeStorage::deactivate(int node_index, const Cell& cell, Inactive fill) {
  if (node(node_index).kind == NodeKind::hash) return deactivate_hashed(node_index, cell, fill);
  if (node_index == 0) structure_.require_whole_can_be(fill);
  Place place = find(node_index, cell);
  const bool shared = is_shared(node_index, place);
  if (shared && place.block == static_cast<BlockNumber>(fill)) return;
  if (node_index != 0 && (shared || fill == Inactive::interior)) {
    activate(node(node_index).parent, Split(node(node_index), cell).parent);
    place = find(node_index, cell);
  }
  reset_cells(node_index, place, 1, fill);
}

/// The first cell in each container makes that container ready. The others are reset in runs, with no further walk.
void TreeStorage::deactivate(int node_index, std::span<const Cell> cells, Inactive fill) {
  const NodeInfo& info = node(node_index);
  for (auto next = cells.begin(); next != cells.end();) {
    const Cell& first = *next++;
    deactivate(node_index, first, fill);
    if (node_index == 0 || info.kind == NodeKind::hash) continue;
    const Split split(info, first);
    const auto index_of_next = [&] { return next != cells.end() ? split.index_of_sibling(info, *next) : -1; };
    std::int64_t index = index_of_next();
    if (index < 0) continue;
    const Place place = find(node_index, first);
    while (index >= 0) {
      const std::int64_t start = index;
      std::int64_t count = 0;
      for (; index == start + count; index = index_of_next()) ++count, ++next;
      if (!is_shared(node_index, place))
        reset_cells(node_index, {place.block, place.index - split.index + start}, count, fill);
    }
  }
}

void TreeStorage::deactivate_hashed(int node_index, const Cell& cell, Inactive fill) {
  HashTable& slots = tables_.at(node_index);
  release_block(node_index, slots.find(cell));
  slots.erase(cell);
  if (fill != Inactive::background) slots.insert(cell, static_cast<BlockNumber>(fill), structure_.shared_blocks);
  topology_changed_ = true;
}

void TreeStorage::clear_list(int node_index, const Cell& cell) {
  if (length(node_index, cell) == 0) return;
  const Cell first = structure_.list_of(cell);
  const int top = structure_.top_of_list(node_index);
  const Place place = find(top, first);
  reset_cells(top, place, node(top).container_cells, Inactive::background);
  activate_list(node_index, cell) = 0;
}

void TreeStorage::clear() {
  for (int index = 0; index < std::ssize(pools_); ++index) pools_[index].reset(structure_.fixed_blocks(index));
  fill_block(0, 0, Inactive::background);
  topology_changed_ = true;
}

void TreeStorage::fill_block(int owner, BlockNumber block, Inactive fill) {
  if (owner == 0) return fill_cells(0, {}, 1, fill);
  for (const int child : node(owner).children) fill_cells(child, {block, 0}, node(child).container_cells, fill);
}

void TreeStorage::fill_cells(int node_index, Place first, std::int64_t count, Inactive fill) {
  const NodeInfo& info = node(node_index);
  if (info.kind == NodeKind::hash) return tables_.at(node_index).clear();
  if (info.kind == NodeKind::pointer) {
    std::fill_n(slots(node_index, first), count, static_cast<BlockNumber>(fill));
    return;
  }
  for (const int field : info.fields) {
    const FieldInfo& field_info = structure_.fields[field];
    const int bytes = size_of(field_info.element.scalar);
    for (int component = 0; component < field_info.element.components; ++component) {
      fill_values(values(field, component, first), count, field_info.constant(fill) + component * bytes, bytes,
                  field_info.stride);
    }
  }
  for (const int child : info.children) {
    const std::int64_t cells = node(child).container_cells;
    fill_cells(child, {first.block, first.index * cells}, count * cells, fill);
  }
}

void TreeStorage::reset_cells(int node_index, Place first, std::int64_t count, Inactive fill) {
  release_cells(node_index, first, count);
  fill_cells(node_index, first, count, fill);
  // A slot may have gone from one shared block to the other, which releases nothing but changes neighbour tables.
  if (structure_.shared_blocks > 1 && !node(node_index).children.empty()) topology_changed_ = true;
}

void TreeStorage::release_cells(int node_index, Place first, std::int64_t count) {
  const NodeInfo& info = node(node_index);
  if (info.kind == NodeKind::hash) {
    for (const HashTable::Entry& entry : table(node_index).entries()) release_block(node_index, entry.block);
  } else if (info.kind == NodeKind::pointer) {
    for (const BlockNumber block : std::span(slots(node_index, first), count)) release_block(node_index, block);
  } else {
    const bool cleared = info.kind == NodeKind::bitmasked && mask(node_index, first).clear(count);
    if (cleared && !info.children.empty()) topology_changed_ = true;
    for (const int child : info.children) {
      const std::int64_t cells = node(child).container_cells;
      release_cells(child, {first.block, first.index * cells}, count * cells);
    }
  }
}

void TreeStorage::release_block(int owner, BlockNumber block) {
  if (block < structure_.shared_blocks) return;
  for (const int child : node(owner).children) release_cells(child, {block, 0}, node(child).container_cells);
  pools_[node(owner).child_pool].give_back(block);
  topology_changed_ = true;
}

}  // namespace lacuna::detail
