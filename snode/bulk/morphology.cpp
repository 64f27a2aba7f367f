#include "snode/bulk/morphology.hpp"

#include "core/platform/processor.hpp"
#include "snode/bulk/brick_accessor.hpp"

namespace lacuna::detail {
namespace {

/// The key stays in registers: loading it whole after a store to one coordinate would stall.
Cell step(const Cell& key, int axis, int distance) {
  return for_axes<int>([&](int each) { return key[each] + (each == axis ? distance : 0); });
}

/// The cells of a brick that are at most one step from `mask`, along up to `reach` of the axes from `first_axis` on.
/// Those that fall in other bricks go to `result`.
BrickMask spread(const BrickShape& shape, const Cell& key, const BrickMask& mask, int first_axis, int reach,
                 CellSet::Builder& result) {
  BrickMask reached = mask;
  for (int axis = first_axis; axis < shape.axes(); ++axis) {
    const auto further = [&](const Cell& at, const BrickMask& moved) {
      return reach > 1 && moved.any() ? spread(shape, at, moved, axis + 1, reach - 1, result) : moved;
    };
    const int last = shape.extents()[axis] - 1;
    const Cell before = step(key, axis, -1);
    const Cell after = step(key, axis, 1);
    result.add(before, further(before, shape.move_layer(mask, axis, 0, last)));
    result.add(after, further(after, shape.move_layer(mask, axis, last, 0)));
    reached = reached | further(key, shape.beside(mask, axis));
  }
  return reached;
}

/// The cells of a brick that are at most one step from a cell outside the set, along up to `reach` of the axes from
/// `first_axis` on. `mask` has the brick's cells.
template <class Cells>
BrickMask exposed(const Cells& cells, const Cell& key, const BrickMask& mask, int first_axis, int reach) {
  const BrickShape& shape = cells.shape();
  BrickMask reached = ~mask;
  for (int axis = first_axis; axis < shape.axes(); ++axis) {
    const auto further = [&](const Cell& at, const BrickMask& there) {
      return reach > 1 && there.any() ? exposed(cells, at, there, axis + 1, reach - 1) : ~there;
    };
    const int last = shape.extents()[axis] - 1;
    const Cell before = step(key, axis, -1);
    const Cell after = step(key, axis, 1);
    reached = reached | shape.move_layer(further(before, cells.mask_at(before)), axis, last, 0) |
              shape.move_layer(further(after, cells.mask_at(after)), axis, 0, last) |
              shape.beside(further(key, mask), axis);
  }
  return reached;
}

/// The rim of a brick in the commonest case. A word is a plane of 8 x 8 cells, and each of its bytes is a row.
BrickMask rim_by_faces_in_3d(BrickAccessor& bricks, const Cell& key) {
  constexpr std::uint64_t row_starts = 0x0101'0101'0101'0101;
  constexpr std::uint64_t row_ends = row_starts << 7;
  const std::uint64_t* own = bricks.mask_of(bricks.visit(key));
  const auto sides = [&](int axis) { return std::array{bricks.mask_beside(axis, -1), bricks.mask_beside(axis, 1)}; };
  const auto x = sides(0), y = sides(1), z = sides(2);
  return BrickMask::from([&](int n) {
    const std::uint64_t plane = own[n];
    const std::uint64_t along_x = (n > 0 ? own[n - 1] : x[0][7]) & (n < 7 ? own[n + 1] : x[1][0]);
    const std::uint64_t along_y = (plane << 8 | y[0][n] >> 56) & (plane >> 8 | y[1][n] << 56);
    const std::uint64_t along_z = ((plane & ~row_ends) << 1 | (z[0][n] & row_ends) >> 7) &
                                  ((plane & ~row_starts) >> 1 | (z[1][n] & row_starts) << 7);
    return plane & ~(along_x & along_y & along_z);
  });
}

BrickMask rim_of_brick(BrickAccessor& bricks, const Cell& key, Neighbors neighbors) {
  if (neighbors == Neighbors::faces && bricks.shape().axes() == 3) return rim_by_faces_in_3d(bricks, key);
  bricks.visit(key);
  const BrickMask mask = bricks.mask_at(key);
  return mask & exposed(bricks, key, mask, 0, reach_of(neighbors));
}

/// Coarsens a brick along one axis after another.
void coarsen(const BrickShape& shape, const Brick& fine, int axis, const Coarsening& map, CellSet::Builder& result) {
  if (axis == shape.axes()) return result.add(fine.key, fine.mask);
  const int extent = shape.extents()[axis];
  const std::int64_t first = std::int64_t{fine.key[axis]} * extent;
  Brick coarse{fine.key, {}};
  for (int layer = 0; layer < extent; ++layer) {
    const std::int64_t coordinate = map.apply(first + layer, axis);
    const auto key = static_cast<int>(floor_divide(coordinate, extent));
    if (key != coarse.key[axis] && coarse.mask.any()) {
      coarsen(shape, coarse, axis + 1, map, result);
      coarse.mask = {};
    }
    coarse.key[axis] = key;
    coarse.mask = coarse.mask | shape.move_layer(fine.mask, axis, layer, static_cast<int>(coordinate & (extent - 1)));
  }
  if (coarse.mask.any()) coarsen(shape, coarse, axis + 1, map, result);
}

}  // namespace

CellSet dilated(const CellSet& cells, Neighbors neighbors, const Region& bounds) {
  const BrickShape& shape = cells.shape();
  std::atomic<bool> meets_border = false;
  CellSet grown = cells.transform([&](const Brick& brick, CellSet::Builder& result) {
    result.add(brick.key, spread(shape, brick.key, brick.mask, 0, reach_of(neighbors), result));
    Region reached = shape.region(brick.key);
    for (int axis = 0; axis < shape.axes(); ++axis) {
      --reached.begin[axis];
      ++reached.end[axis];
    }
    if (!bounds.contains(reached)) meets_border.store(true, std::memory_order_relaxed);
  });
  if (!meets_border) return grown;
  return grown.transform([&](const Brick& brick, CellSet::Builder& result) {
    result.add(brick.key, brick.mask & shape.within(brick.key, bounds));
  });
}

CellSet rim_of(const CellSet& cells, Neighbors neighbors) {
  return cells.transform([&](const Brick& brick, CellSet::Builder& result) {
    result.add(brick.key, brick.mask & exposed(cells, brick.key, brick.mask, 0, reach_of(neighbors)));
  });
}

std::optional<CellSet> rim_in_place(TreeStorage& tree, int node, Neighbors neighbors) {
  if (tree.gpu() != nullptr || !BrickAccessor::serves(tree, node)) return std::nullopt;
  constexpr std::int64_t run = 128;
  constexpr std::int64_t ahead = 256;  // in the list, most neighbours come sooner than this
  const std::span<const Container> containers = tree.lists().containers(node);
  const std::int64_t count = std::ssize(containers);
  const auto add_run = [&](std::int64_t number, CellSet::Builder& result) {
    BrickAccessor bricks(tree, node);
    run_widely([&] {
      for (std::int64_t n = number * run; n < std::min((number + 1) * run, count); ++n) {
        if (n + ahead < count)
          __builtin_prefetch(bricks.mask_of(first_place(tree.node(node), containers[n + ahead].number)));
        const Cell key = bricks.shape().key_of(widen(containers[n].first_cell));
        result.add(key, rim_of_brick(bricks, key, neighbors));
      }
    });
  };
  return CellSet(*tree.context(), BrickShape(tree.structure().axes), divide_up(count, run), 8, add_run);
}

CellSet coarsened(const CellSet& cells, const Coarsening& coarsening) {
  return cells.transform(
      [&](const Brick& brick, CellSet::Builder& result) { coarsen(cells.shape(), brick, 0, coarsening, result); });
}

}  // namespace lacuna::detail
