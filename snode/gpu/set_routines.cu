#include "snode/gpu/pieces.cuh"
#include "snode/gpu/reset.cuh"
#include "snode/gpu/set_routines.hpp"

namespace lacuna::detail {
namespace {

constexpr int brick_words = BrickMask::word_count;

/// In the table, while a thread makes the brick.
constexpr std::uint32_t busy = ~std::uint32_t{0};

__device__ BrickMask mask_at(const SetView& set, const Cell& key) {
  for (std::uint64_t position = HashScheme::scramble(key, max_axes);; ++position) {
    const std::uint32_t number = set.table[position & set.last];
    if (number == 0) return {};
    if (same(set.bricks[number - 1].key, key)) return set.bricks[number - 1].mask;
  }
}

/// Finds or makes the brick. Null if there is no room.
__device__ Brick* enter(const SetView& set, const Cell& key) {
  for (std::uint64_t position = HashScheme::scramble(key, max_axes);;) {
    std::uint32_t* const slot = set.table + (position & set.last);
    const std::uint32_t number = load_acquire(slot);
    if (number != 0 && number != busy) {
      if (same(set.bricks[number - 1].key, key)) return set.bricks + number - 1;
      ++position;
    } else if (load_relaxed(set.count) > set.size) {
      return nullptr;
    } else if (number == 0 && claim(slot, busy)) {
      const std::uint64_t index = atomicAdd(atomic_word(set.count), 1);
      if (index >= set.size) return nullptr;  // those who wait for the slot see the count
      set.bricks[index] = {key, {}};
      store_release(slot, static_cast<std::uint32_t>(index + 1));
    }
  }
}

__device__ void add(const SetView& set, const Cell& key, const BrickMask& mask) {
  Brick* const brick = mask.any() ? enter(set, key) : nullptr;
  for (int word = 0; word < brick_words; ++word) {
    if (brick != nullptr && mask.words[word] != 0) atomicOr(atomic_word(&brick->mask.words[word]), mask.words[word]);
  }
}

/// Adds cells to a set. Those that follow each other in one word of a brick go together.
class SetWriter {
 public:
  __device__ SetWriter(const BrickShape& shape, const SetView& set) : shape_(shape), set_(set) {}

  /// The k-th cell from this one in its word, for each bit k.
  __device__ void add(const Point& cell, std::uint64_t bits) {
    const Cell key = shape_.key_of(cell);
    const int bit = shape_.bit_of(cell);
    if (bit / 64 != word_ || !same(key, key_)) flush();
    key_ = key;
    word_ = bit / 64;
    bits_ |= bits << bit % 64;
  }

  __device__ void flush() {
    Brick* const brick = bits_ != 0 ? enter(set_, key_) : nullptr;
    if (brick != nullptr) atomicOr(atomic_word(&brick->mask.words[word_]), bits_);
    bits_ = 0;
  }

 private:
  const BrickShape& shape_;
  const SetView& set_;
  Cell key_{};
  int word_ = 0;
  std::uint64_t bits_ = 0;
};

/// The bits for as many cells from this one on as follow each other both in its container and in its word of a brick.
/// `in_set` is the cell as the set counts it.
__device__ std::uint64_t run_from(const BrickShape& shape, const NodeView& node, const Cell& cell,
                                  const Point& in_set) {
  const Cell& extents = shape.extents();
  bool are_alike = same(node.extents, extents);
  for (int axis = 0; axis < max_axes; ++axis) are_alike &= ((in_set[axis] - cell[axis]) & (extents[axis] - 1)) == 0;
  if (are_alike) return ~std::uint64_t{0};
  const int row = on_last_axis(node.extents, node.axes);
  const int along = on_last_axis(cell, node.axes);
  const int brick_row = on_last_axis(extents, node.axes);
  return Bits::lowest(min(row - (along - floor_divide(along, row) * row),
                          brick_row - static_cast<int>(on_last_axis(in_set, node.axes) & (brick_row - 1))));
}

/// Calls `visit(cell, bits, team)` to cover the set, where bit k stands for the k-th cell from `cell` in its container.
template <class Visit>
__device__ void for_each_run(const ApplySet& job, Visit visit) {
  for_each_item(job.teams, [&](std::int64_t item, Team team) {
    const Brick& brick = job.cells.bricks[item / brick_words];
    const int word = static_cast<int>(item % brick_words);
    for (std::uint64_t rest = brick.mask.words[word]; rest != 0;) {
      const int bit = lowest_bit(rest);
      const Point cell = job.shape.cell(brick.key, word * 64 + bit);
      const std::uint64_t bits = rest >> bit & run_from(job.shape, *job.node, narrow(cell), cell);
      visit(narrow(cell), bits, team);
      rest &= ~(bits << bit);
    }
  });
}

/// A step from one brick to the same or to one that touches it.
struct Direction {
  Cell step{};
  int crossed = 0;  ///< how many axes

  __device__ explicit Direction(int number) {
    for (int axis = 0; axis < max_axes; ++axis, number /= 3) {
      step[axis] = number % 3 == 2 ? -1 : number % 3;
      crossed += step[axis] != 0 ? 1 : 0;
    }
  }
};

/// The cells of the brick in that direction which are at most one step from `mask`, along up to `reach` axes.
__device__ BrickMask reached(const BrickShape& shape, BrickMask mask, const Direction& direction, int reach) {
#pragma unroll
  for (int axis = 0; axis < max_axes; ++axis) {
    const int last = shape.extents()[axis] - 1;
    if (direction.step[axis] > 0) mask = shape.move_layer(mask, axis, last, 0);
    if (direction.step[axis] < 0) mask = shape.move_layer(mask, axis, 0, last);
  }
  const int steps = reach - direction.crossed;
  if (steps == 0) return mask;
  // More than two steps are allowed only where there is no limit.
  BrickMask within_one = mask;
  BrickMask result = mask;
#pragma unroll
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis >= shape.axes() || direction.step[axis] != 0) continue;
    result = result | shape.beside(steps == 1 ? mask : steps == 2 ? within_one : result, axis);
    within_one = within_one | shape.beside(mask, axis);
  }
  return result;
}

/// `mask`, less what is outside the bounds.
__device__ BrickMask clipped(const BrickShape& shape, const Cell& key, const BrickMask& mask, const Region& bounds) {
  return bounds.contains(shape.region(key)) ? mask : mask & shape.within(key, bounds);
}

/// The chosen cells of a piece that pass the job's test.
__device__ std::uint64_t passing_bits(const GatherActive& job, const Piece& piece, std::uint64_t chosen) {
  std::uint64_t bits = 0;
  for (; chosen != 0; chosen &= chosen - 1) {
    const int cell = lowest_bit(chosen);
    const ChunkPlace place = locate(*job.pieces.node, piece.place(cell));
    for (const PlaneView& plane : job.planes) {
      with_word_of(plane.bytes, [&]<class Word>(Word) {
        const Word value = *reinterpret_cast<const Word*>(place.in(plane));
        bits |= std::uint64_t{passes(job.test, plane.bytes, value, plane.background, plane.interior)} << cell;
      });
    }
  }
  return bits;
}

}  // namespace

extern "C" __global__ void gather_active(const GatherActive job) {
  const NodeView& node = *job.pieces.node;
  for (const std::int64_t number : each_index(job.pieces.count)) {
    const Piece piece(job.pieces, number);
    SetWriter writer(job.shape, job.result);
    const std::uint64_t active = active_bits(node, piece.first, piece.cells);
    for (std::uint64_t rest = job.planes.empty() ? active : passing_bits(job, piece, active); rest != 0;) {
      const int index = lowest_bit(rest);
      const Cell cell = cell_of(node, piece.container, piece.index + index);
      const Point moved = for_axes<std::int64_t>([&](int axis) { return cell[axis] + job.offset[axis]; });
      const std::uint64_t bits = rest >> index & run_from(job.shape, node, cell, moved);
      writer.add(moved, bits);
      rest &= ~(bits << index);
    }
    writer.flush();
  }
}

extern "C" __global__ void subtract_sets(const SubtractSets job) {
  for (const std::int64_t number : each_index(job.a.size)) {
    const Brick brick = job.a.bricks[number];
    add(job.result, brick.key, brick.mask & ~mask_at(job.b, brick.key));
  }
}

/// The threads of a warp go the same way from different bricks.
extern "C" __global__ void dilate_set(const VisitNeighbors job) {
  for (const std::int64_t item : each_index(job.cells.size * job.directions)) {
    const Direction direction(static_cast<int>(item / job.cells.size));
    if (direction.crossed > job.reach) continue;
    const Brick brick = job.cells.bricks[item % job.cells.size];
    const Cell key = for_axes<int>([&](int axis) { return brick.key[axis] + direction.step[axis]; });
    add(job.result, key, clipped(job.shape, key, reached(job.shape, brick.mask, direction, job.reach), job.bounds));
  }
}

extern "C" __global__ void find_rim(const VisitNeighbors job) {
  for (const std::int64_t number : each_index(job.cells.size)) {
    const Brick brick = job.cells.bricks[number];
    BrickMask exposed;
    for (int way = 0; way < job.directions; ++way) {
      const Direction direction(way);
      if (direction.crossed > job.reach) continue;
      const Cell from = for_axes<int>([&](int axis) { return brick.key[axis] - direction.step[axis]; });
      exposed = exposed | reached(job.shape, ~mask_at(job.cells, from), direction, job.reach);
    }
    add(job.result, brick.key, brick.mask & exposed);
  }
}

extern "C" __global__ void coarsen_set(const CoarsenSet job) {
  for (const std::int64_t item : each_index(job.cells.size * brick_words)) {
    const Brick& brick = job.cells.bricks[item / brick_words];
    const Cell key = brick.key;
    const int word = static_cast<int>(item % brick_words);
    SetWriter writer(job.shape, job.result);
    for (std::uint64_t rest = brick.mask.words[word]; rest != 0; rest &= rest - 1) {
      const Point cell = job.shape.cell(key, word * 64 + lowest_bit(rest));
      writer.add(for_axes<std::int64_t>([&](int axis) { return job.map.apply(cell[axis], axis); }), 1);
    }
    writer.flush();
  }
}

extern "C" __global__ void find_outside(const FindOutside job) {
  for (const std::int64_t number : each_index(job.cells.size)) {
    const Brick brick = job.cells.bricks[number];
    const BrickMask outside = brick.mask & ~clipped(job.shape, brick.key, brick.mask, job.bounds);
    if (outside.any() && claim(&job.witness->is_found, 1))
      job.witness->cell = job.shape.cell(brick.key, outside.first());
  }
}

extern "C" __global__ void activate_set(const ApplySet job) {
  for_each_run(job, [&](const Cell& cell, std::uint64_t bits, Team) { activate_run(*job.node, cell, bits); });
}

extern "C" __global__ void make_way_for_set(const ApplySet job) {
  for_each_run(job, [&](const Cell& cell, std::uint64_t, Team) { make_way(*job.node, cell, job.fill); });
}

extern "C" __global__ void deactivate_set(const ApplySet job) {
  for_each_run(job, [&](const Cell& cell, std::uint64_t bits, Team team) {
    deactivate_run(*job.node, cell, bits, job.fill, team);
  });
}

}  // namespace lacuna::detail
