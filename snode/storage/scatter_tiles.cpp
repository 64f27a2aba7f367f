#include "snode/storage/scatter_tiles.hpp"

#include <algorithm>
#include <climits>

namespace lacuna::detail {
namespace {

template <class Visit>
void with_type(ScalarType type, Visit visit) {
  if (type == ScalarType::f32) return visit(float{});
  if (type == ScalarType::f64) return visit(double{});
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

int wrapping_sum(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) + static_cast<unsigned>(b)); }

bool is_inside(const NodeInfo& node, const Cell& cell) {
  bool inside = true;
  for (int axis = 0; axis < max_axes; ++axis) inside &= cell[axis] >= node.low[axis] && cell[axis] <= node.high[axis];
  return inside;
}

}  // namespace

std::optional<Cell> ScatterTiles::flush(int slot) {
  auto& header = reinterpret_cast<ScatterPlan::Header*>(memory_)[slot];
  if (header.key[0] == 0) return std::nullopt;
  mark_rows(header);

  const int last = plan_.axes - 1;
  Cell corner{};
  for (int axis = 0; axis <= last; ++axis) corner[axis] = static_cast<int>((header.key[axis] - 1) * plan_.box[axis]);
  std::byte* tile = memory_ + plan_.header_bytes() + slot * plan_.tile_bytes;
  const int row_bytes = plan_.extents[last] * plan_.width * size_of(plan_.type);
  for (const int row : std::span(rows_).first(std::exchange(row_count_, 0))) {
    Cell cell = plan_.row_starts[row];
    for (int axis = 0; axis < max_axes; ++axis) cell[axis] = wrapping_sum(cell[axis], corner[axis]);
    queue_row(cell, std::exchange(reached_[row], 0), tile + row * row_bytes);
  }
  add_runs();
  header = {};
  const std::optional<Cell> outside = std::exchange(outside_, std::nullopt);
  return plan_.is_passive ? std::nullopt : outside;
}

/// Spreads each row of bases by every offset.
void ScatterTiles::mark_rows(const ScatterPlan::Header& header) {
  const int last = plan_.axes - 1;
  const int length = plan_.box[last];
  for (int word = 0; word < std::ssize(header.bases); ++word) {
    for (std::uint64_t left = header.bases[word]; left != 0;) {
      const int start = std::countr_zero(left) & -length;
      const std::uint64_t bases = left >> start & ((std::uint64_t{1} << length) - 1);
      left ^= bases << start;
      Cell base{};
      for (int axis = last, rest = word * Bits::word_bits + start; axis >= 0; --axis) {
        base[axis] = rest & (plan_.box[axis] - 1);
        rest = floor_divide(rest, plan_.box[axis]);
      }
      const int base_row = plan_.row_of(base);
      for (std::size_t index = 0; index < plan_.offsets.size(); ++index) {
        const int row = base_row + plan_.offset_rows[index];
        if (reached_[row] == 0) rows_[row_count_++] = row;
        reached_[row] |= bases << plan_.offsets[index][last];
      }
    }
  }
}

/// Goes through the row one container at a time.
void ScatterTiles::queue_row(Cell cell, std::uint64_t reached, std::byte* sums) {
  const NodeInfo& node = tree_.node(plan_.node);
  const int last = plan_.axes - 1;
  const int row_start = cell[last];
  const int cell_bytes = plan_.width * size_of(plan_.type);
  while (reached != 0) {
    const int start = std::countr_zero(reached);
    cell[last] = wrapping_sum(row_start, start);
    if (!is_inside(node, cell)) {
      outside_ = cell;
      for (int axis = 0; axis <= last; ++axis) (*outside_)[axis] = wrapping_sum(cell[axis], node.origin[axis]);
      std::fill_n(sums + start * cell_bytes, cell_bytes, std::byte{});
      reached &= reached - 1;
      continue;
    }
    const Target& target = target_of(cell);
    std::int64_t index = 0;
    for (int axis = 0; axis <= last; ++axis)
      index = index * node.extents[axis] + (cell[axis] - target.first_cell[axis]);
    index += target.first_index;
    const int room = node.extents[last] - (cell[last] - target.first_cell[last]);
    std::uint64_t run = reached >> start & (~std::uint64_t{0} >> std::max(Bits::word_bits - room, 0));
    reached ^= run << start;
    if (plan_.is_passive) run = drop_inactive(target, index, run, sums + start * cell_bytes);

    if (run_count_ == std::ssize(runs_)) add_runs();
    runs_[run_count_++] = {target.chunk, index, run, sums + start * cell_bytes};
    if (node.kind == NodeKind::bitmasked) __builtin_prefetch(target.chunk + node.plane + index / CHAR_BIT);
    for (const auto& [field, component] : plan_.components) {
      const FieldInfo& info = tree_.structure().fields[field];
      __builtin_prefetch(target.chunk + info.planes[component] + index * info.stride);
    }
  }
}

/// Returns the cells of the run that are active, and zeroes the sums of the others.
std::uint64_t ScatterTiles::drop_inactive(const Target& target, std::int64_t index, std::uint64_t run,
                                          std::byte* sums) const {
  const NodeInfo& node = tree_.node(plan_.node);
  const int cell_bytes = plan_.width * size_of(plan_.type);
  std::uint64_t active = target.is_active ? run : 0;
  if (node.kind == NodeKind::bitmasked) {
    active &= Bits(reinterpret_cast<std::uint64_t*>(target.chunk + node.plane), 0).get(index, std::bit_width(run));
  }
  for (std::uint64_t left = run ^ active; left != 0; left &= left - 1) {
    std::fill_n(sums + std::countr_zero(left) * cell_bytes, cell_bytes, std::byte{});
  }
  return active;
}

void ScatterTiles::add_runs() {
  const NodeInfo& node = tree_.node(plan_.node);
  const auto runs = std::span(runs_).first(std::exchange(run_count_, 0));
  for (const Run& run : runs) {
    if (node.kind != NodeKind::bitmasked || plan_.is_passive) break;
    const Bits mask(reinterpret_cast<std::uint64_t*>(run.chunk + node.plane), 0);
    if (mask.set(run.first_index, run.cells) && !node.children.empty()) tree_.topology_changed() = true;
  }
  with_type(plan_.type, [&]<class T>(T) {
    for (int part = 0; part < std::ssize(plan_.components); ++part) {
      const FieldInfo& field = tree_.structure().fields[plan_.components[part].field];
      const std::int64_t plane = field.planes[plan_.components[part].component];
      for (const Run& run : runs) {
        for (std::uint64_t left = run.cells; left != 0; left &= left - 1) {
          const int step = std::countr_zero(left);
          T& target = *reinterpret_cast<T*>(run.chunk + plane + (run.first_index + step) * field.stride);
          T& sum = reinterpret_cast<T*>(run.sums)[step * plan_.width + part];
          std::atomic_ref(target).fetch_add(std::exchange(sum, T{}), std::memory_order_relaxed);
        }
      }
    }
  });
}

const ScatterTiles::Target& ScatterTiles::target_of(const Cell& cell) {
  const NodeInfo& node = tree_.node(plan_.node);
  Cell parent{};
  Cell first_cell{};
  unsigned slot = 0;
  for (int axis = 0; axis < plan_.axes; ++axis) {
    parent[axis] = floor_divide(cell[axis], node.extents[axis]);
    first_cell[axis] = parent[axis] * node.extents[axis];
    slot = 4 * slot + parent[axis];
  }
  Target& target = targets_[slot % targets_.size()];
  if (target.chunk != nullptr && target.first_cell == first_cell) return target;
  const Place holder = plan_.is_passive ? tree_.find(node.parent, parent) : tree_.activate(node.parent, parent);
  const Place container = tree_.inside(node.parent, holder);
  const Pool& pool = tree_.pool(node.pool);
  return target = {first_cell, pool.chunk_of(container.block),
                   pool.place_in_chunk(container.block) * node.block_cells + container.index * node.container_cells,
                   !plan_.is_passive || tree_.is_active(node.parent, parent)};
}

}  // namespace lacuna::detail
