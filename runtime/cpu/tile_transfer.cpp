#include "runtime/cpu/tile_transfer.hpp"

#include <climits>
#include <cstring>

namespace lacuna::detail {
namespace {

constexpr int innermost = max_axes - 1;

/// Calls `visit` with an unsigned integer of the type's size.
template <class Visit>
void with_bits_of(ScalarType type, Visit visit) {
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// Calls `visit` with a number that adds as the type does.
template <class Visit>
void with_number_of(ScalarType type, Visit visit) {
  if (type == ScalarType::f32) return visit(float{});
  return type == ScalarType::f64 ? visit(double{}) : with_bits_of(type, visit);
}

/// Calls `visit` with the length of a row, as a constant if it is a usual one.
template <class Visit>
void with_length(int length, Visit visit) {
  switch (length) {
    case 1: return visit(std::integral_constant<int, 1>{});
    case 2: return visit(std::integral_constant<int, 2>{});
    case 3: return visit(std::integral_constant<int, 3>{});
    case 4: return visit(std::integral_constant<int, 4>{});
    case 8: return visit(std::integral_constant<int, 8>{});
    default: return visit(length);
  }
}

template <class Number>
constexpr Number empty_sum = std::is_floating_point_v<Number> ? -Number{} : Number{};

template <class Number>
bool is_reached(const Number* cell, int width) {
  using Bytes = std::conditional_t<sizeof(Number) == 8, std::uint64_t, std::uint32_t>;
  Bytes difference = 0;
  for (int index = 0; index < width; ++index) {
    if constexpr (std::is_floating_point_v<Number>) {
      difference |= std::bit_cast<Bytes>(cell[index]) ^ std::bit_cast<Bytes>(empty_sum<Number>);
    } else {
      difference |= cell[index];
    }
  }
  return difference != 0;
}

}  // namespace

void TileTransfer::begin(const TilePlan& plan, const Resources& resources, TileLocks* locks, std::byte* own_array,
                         const std::shared_ptr<MemoryBudget>& budget) {
  plan_ = &plan;
  resources_ = &resources;
  locks_ = locks;
  backlog_.begin(locks, budget);
  const Resource& first = resources[plan.components[0].resource];
  const ArrayState* const array = first.array.get();
  tree_ = array != nullptr ? nullptr : resources.trees[first.tree].get();
  node_ = array != nullptr ? nullptr : &tree_->node(first.node);
  for (std::vector<Run>& runs : runs_) runs.assign(1, {0, 0, 1, 0, 0, true});

  std::int64_t tile_step = plan.cell_bytes();
  std::int64_t step = array != nullptr ? size_of(plan.type) : 1;
  for (int axis = plan.axes - 1, entry = innermost; axis >= 0; --axis, --entry) {
    low_[axis] = array != nullptr ? 0 : node_->low[axis];
    high_[axis] = array != nullptr ? array->extents()[axis] - 1 : node_->high[axis];
    tile_steps_[entry] = tile_step;
    steps_[entry] = array != nullptr && array->stride() != 0 ? array->step(axis) : step;
    tile_step *= plan.extent(axis);
    step *= array != nullptr ? array->extents()[axis] : node_->extents[axis];
  }

  planes_.clear();
  for (const auto& [resource, component] : plan.components) {
    if (array != nullptr) {
      const std::int64_t offset = first.member_offset + component * size_of(plan.type);
      planes_.push_back({array->stride() == 0 ? offset * array->capacity() : offset, 1});
    } else {
      planes_.push_back({resources.field(resource).planes[component], resources.field(resource).stride});
    }
  }
  if (array == nullptr) targets_ = {};
  // The launch has prepared the array for writing.
  if (array != nullptr)
    targets_[0] = {{}, own_array != nullptr ? own_array : const_cast<std::byte*>(array->data()), 0, true};
}

/// Coordinates wrap around, as they do in the kernel.
void TileTransfer::split(int axis, const Area& area) {
  const int entry = axis + max_axes - plan_->axes;
  std::vector<Run>& runs = runs_[entry];
  runs.clear();
  for (int start = 0; start < area.extents[axis]; start += runs.back().length) {
    const auto first = static_cast<int>(static_cast<unsigned>(area.corner[axis]) + start);
    Run run{start, first, 0, 0, 0, first >= low_[axis] && first <= high_[axis]};
    std::int64_t last = first < low_[axis] ? low_[axis] - 1 : INT_MAX;
    if (run.is_inside) {
      last = std::min(high_[axis], first | (plan_->box() - 1));
      run.index = first * steps_[entry];
    }
    if (run.is_inside && node_ != nullptr) {
      const std::int64_t extent = node_->extents[axis];
      run.container = floor_divide(first, node_->extents[axis]);
      run.index = (first - run.container * extent) * steps_[entry];
      last =
          std::min({last, (run.container + std::int64_t{1}) * extent - 1, std::int64_t{first} + Bits::word_bits - 1});
    }
    run.length = static_cast<int>(std::min<std::int64_t>(last - first + 1, area.extents[axis] - start));
    runs.push_back(run);
  }
}

template <class Visit>
void TileTransfer::for_each_piece(std::byte* tile, const Area& area, Visit visit) {
  for (int axis = 0; axis < plan_->axes; ++axis) split(axis, area);
  const auto visit_runs = [&](const std::array<const Run*, max_axes>& runs) {
    Piece piece{tile, 0, runs, true};
    for (int entry = 0; entry < max_axes; ++entry) {
      piece.tile += runs[entry]->start * tile_steps_[entry];
      piece.index += runs[entry]->index;
      piece.is_inside &= runs[entry]->is_inside;
    }
    visit(piece);
  };
  for (const Run& a : runs_[0]) {
    for (const Run& b : runs_[1]) {
      for (const Run& c : runs_[2]) {
        for (const Run& d : runs_[3]) visit_runs({&a, &b, &c, &d});
      }
    }
  }
}

template <class Visit>
void TileTransfer::for_each_row(const Piece& piece, Visit visit) const {
  // These are copies, which the stores of `visit` cannot change.
  const auto [tile, index, runs, is_inside] = piece;
  const std::array lengths{runs[0]->length, runs[1]->length, runs[2]->length};
  const auto tile_steps = tile_steps_;
  const auto steps = steps_;
  for (int a = 0; a < lengths[0]; ++a) {
    for (int b = 0; b < lengths[1]; ++b) {
      std::byte* row = tile + a * tile_steps[0] + b * tile_steps[1];
      std::int64_t cell = index + a * steps[0] + b * steps[1];
      for (int c = 0; c < lengths[2]; ++c, row += tile_steps[2], cell += steps[2]) visit(row, cell);
    }
  }
}

const TileTransfer::Target& TileTransfer::target_of(const Piece& piece) {
  if (tree_ == nullptr) return targets_[0];
  const Cell container = piece.container();
  unsigned slot = 0;
  for (const int coordinate : container) slot = 4 * slot + coordinate;
  Target& target = targets_[slot % targets_.size()];
  if (target.chunk != nullptr && target.container == container) return target;
  return target = find_target(container, plan_->is_passive);
}

TileTransfer::Target TileTransfer::find_target(const Cell& container, bool is_passive) const {
  Cell parent{};
  std::copy(container.end() - plan_->axes, container.end(), parent.begin());
  const bool activates = plan_->use == TilePlan::Use::sums && !is_passive;
  const Place holder = activates ? tree_->activate(node_->parent, parent) : tree_->find(node_->parent, parent);
  const Place inside = tree_->inside(node_->parent, holder);
  const Pool& pool = tree_->pool(node_->pool);
  const bool is_own_block = node_->pool == 0 || inside.block >= tree_->structure().shared_blocks;
  return {container, pool.chunk_of(inside.block),
          pool.place_in_chunk(inside.block) * node_->block_cells + inside.index * node_->container_cells,
          !is_passive || (is_own_block && tree_->is_active(node_->parent, parent))};
}

std::unique_lock<tbb::spin_mutex> TileTransfer::lock_cells(const Piece& piece) const {
  if (locks_ == nullptr) return {};
  Cell box{};
  for (int entry = 0; entry < max_axes; ++entry) box[entry] = piece.runs[entry]->first >> plan_->box_shift();
  return std::unique_lock((*locks_)[TileLocks::index_of(box)]);
}

template <class Word>
void TileTransfer::copy(const Piece& piece) {
  const int width = plan_->width();
  for (int index = 0; index < width; ++index) {
    const auto [resource, component] = plan_->components[index];
    const std::int64_t unit = piece.is_inside ? planes_[index].unit : 0;
    const Target* const target = piece.is_inside ? &target_of(piece) : nullptr;
    const std::byte* const first =
        target != nullptr ? target->chunk + planes_[index].offset + target->first_index * unit
                          : resources_->field(resource).constant(Inactive::background) + component * sizeof(Word);
    with_length(piece.runs[innermost]->length, [&](auto length) {
      if (width == 1 && unit == sizeof(Word)) {
        return for_each_row(piece, [=](std::byte* row, std::int64_t cell) {
          std::memcpy(row, first + cell * sizeof(Word), length * sizeof(Word));
        });
      }
      for_each_row(piece, [=](std::byte* row, std::int64_t cell) {
        for (int step = 0; step < length; ++step)
          std::memcpy(row + (step * width + index) * sizeof(Word), first + (cell + step) * unit, sizeof(Word));
      });
    });
  }
}

template <class Number>
void TileTransfer::apply_mask(const Piece& piece, const Target& target) {
  const Bits mask(reinterpret_cast<std::uint64_t*>(target.chunk + node_->plane), target.first_index);
  const int width = plan_->width();
  const int length = piece.runs[innermost]->length;
  for_each_row(piece, [&](std::byte* row, std::int64_t first) {
    auto* const sums = reinterpret_cast<Number*>(row);
    std::uint64_t reached = 0;
    for (int cell = 0; cell < length; ++cell) reached |= std::uint64_t{is_reached(sums + cell * width, width)} << cell;
    if (!plan_->is_passive) {
      if (mask.set(first, reached) && !node_->children.empty()) tree_->topology_changed() = true;
      return;
    }
    for (std::uint64_t left = reached & ~mask.get(first, length); left != 0; left &= left - 1)
      std::fill_n(sums + std::countr_zero(left) * width, width, empty_sum<Number>);
  });
}

/// Adding an empty sum changes nothing, so the cells that were not reached need no branch.
template <class Number>
void TileTransfer::add(const Piece& piece) {
  const int width = plan_->width();
  bool is_any_reached = false;
  for_each_row(piece, [&, numbers = piece.runs[innermost]->length * width](std::byte* row, std::int64_t) {
    is_any_reached = is_any_reached || is_reached(reinterpret_cast<Number*>(row), numbers);
  });
  if (!is_any_reached) return;
  const Target& target = target_of(piece);
  if (!target.is_active) return;
  if (node_ != nullptr && node_->kind == NodeKind::bitmasked) apply_mask<Number>(piece, target);

  const auto lock = lock_cells(piece);
  for (int index = 0; index < std::ssize(planes_); ++index) {
    const std::int64_t unit = planes_[index].unit;
    const std::int64_t step = steps_[innermost] * unit;
    std::byte* const first = target.chunk + planes_[index].offset + target.first_index * unit;
    with_length(piece.runs[innermost]->length, [&](auto length) {
      for_each_row(piece, [=](std::byte* row, std::int64_t cell) {
        const Number* __restrict const sums = reinterpret_cast<Number*>(row) + index;
        std::byte* __restrict const cells = first + cell * unit;
        if (width == 1 && step == sizeof(Number)) {
          for (int each = 0; each < length; ++each) reinterpret_cast<Number*>(cells)[each] += sums[each];
        } else {
          for (int each = 0; each < length; ++each)
            *reinterpret_cast<Number*>(cells + each * step) += sums[each * width];
        }
      });
    });
  }
}

/// Only the part of the window that lies in its first cell's container is fetched.
void TileTransfer::prefetch(const Area& window) const {
  Cell container{};
  Cell rows{1, 1, 1, 1};
  std::int64_t first = 0;
  for (int axis = 0, entry = max_axes - plan_->axes; axis < plan_->axes; ++axis, ++entry) {
    const int coordinate = window.corner[axis];
    if (coordinate < low_[axis] || coordinate > high_[axis]) return;
    const int extent = node_ != nullptr ? node_->extents[axis] : high_[axis] + 1;
    container[entry] = floor_divide(coordinate, extent);
    const int within = coordinate - container[entry] * extent;
    first += within * steps_[entry];
    rows[entry] = std::min(window.extents[axis], extent - within);
  }
  const Target target = tree_ != nullptr ? find_target(container, /*is_passive=*/true) : targets_[0];
  first += target.first_index;
  if (node_ != nullptr && node_->kind == NodeKind::bitmasked && plan_->use == TilePlan::Use::sums)
    __builtin_prefetch(target.chunk + node_->plane + first / CHAR_BIT);
  for (const Plane& plane : planes_) {
    for (int a = 0; a < rows[0]; ++a) {
      for (int b = 0; b < rows[1]; ++b) {
        for (int c = 0; c < rows[2]; ++c) {
          const std::int64_t cell = first + a * steps_[0] + b * steps_[1] + c * steps_[2];
          __builtin_prefetch(target.chunk + plane.offset + cell * plane.unit);
        }
      }
    }
  }
}

void TileTransfer::open(std::byte* tile, const Area& area) {
  if (plan_->use == TilePlan::Use::copies) {
    return with_bits_of(plan_->type, [&]<class Word>(Word) {
      for_each_piece(tile, area, [&](const Piece& piece) { copy<Word>(piece); });
    });
  }
  // All that lies between the area's first cell and its last is one run of memory.
  Cell last{};
  for (int axis = 0; axis < plan_->axes; ++axis) last[axis] = area.extents[axis] - 1;
  with_number_of(plan_->type, [&]<class Number>(Number) {
    std::fill_n(reinterpret_cast<Number*>(tile), (plan_->place_of(last) + plan_->cell_bytes()) / sizeof(Number),
                empty_sum<Number>);
  });
}

void TileTransfer::close(std::byte* tile, const Area& area) {
  if (plan_->use == TilePlan::Use::copies) return;
  with_number_of(plan_->type, [&]<class Number>(Number) {
    for_each_piece(tile, area, [&](const Piece& piece) {
      if (piece.is_inside) add<Number>(piece);
    });
  });
}

void TileTransfer::close_cell(std::byte* tile, const Cell& cell) {
  std::byte* place = targets_[0].chunk;
  Cell box{};
  for (int axis = 0, entry = max_axes - plan_->axes; axis < plan_->axes; ++axis, ++entry) {
    if (cell[axis] < 0 || cell[axis] > high_[axis]) return;
    place += cell[axis] * steps_[entry];
    box[entry] = cell[axis] >> plan_->box_shift();
  }
  const int lock = TileLocks::index_of(box);
  with_number_of(plan_->type, [&]<class Number>(Number) {
    const auto* sum = reinterpret_cast<Number*>(tile);
    for (const Plane& plane : planes_) backlog_.add(lock, place + plane.offset, *sum++);
  });
}

void TileTransfer::finish() {
  with_number_of(plan_->type, [&]<class Number>(Number) { backlog_.finish<Number>(); });
}

void TileTransfer::flush(std::byte* tile, const Area& area) {
  for_each_piece(tile, area, [&](const Piece& piece) {
    if (piece.is_inside) add<float>(piece);
    for_each_row(piece, [numbers = piece.runs[innermost]->length * plan_->width()](std::byte* row, std::int64_t) {
      std::fill_n(reinterpret_cast<float*>(row), numbers, empty_sum<float>);
    });
  });
}

void TileTransfer::drain(std::byte* tile, const Area& area, LongSums& long_sums) {
  for_each_piece(tile, area, [&](const Piece& piece) {
    if (!piece.is_inside) return;
    const Target target = tree_ == nullptr ? targets_[0] : find_target(piece.container(), /*is_passive=*/true);
    if (!target.is_active) return;
    const auto lock = lock_cells(piece);
    for_each_row(piece, [&](std::byte*, std::int64_t first) {
      for (int each = 0; each < piece.runs[innermost]->length; ++each) {
        const std::int64_t cell = target.first_index + first + each * steps_[innermost];
        for (const Plane& plane : planes_)
          long_sums.drain(*reinterpret_cast<float*>(target.chunk + plane.offset + cell * plane.unit));
      }
    });
  });
}

}  // namespace lacuna::detail
