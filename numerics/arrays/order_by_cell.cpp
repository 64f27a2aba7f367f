// A position's place in the order is a number in a mixed radix. Its digits are its block along each axis, counted from
// the lowest that is used, and then its cell in that block. Digits are packed into as few 32-bit keys as they need,
// which is one unless positions are very far apart, and the keys are sorted by from the least significant.
#include <bit>
#include <climits>
#include <cmath>

#include <lacuna/numerics/reorder.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "numerics/arrays/chunks.hpp"
#include "numerics/arrays/host_data.hpp"
#include "numerics/arrays/radix_sort.hpp"

namespace lacuna::detail {
namespace {

/// `std::floor` is a call on x86-64's baseline.
std::int64_t round_down(double x) {
  const auto whole = static_cast<std::int64_t>(x);
  return whole - (x < static_cast<double>(whole));
}

/// One axis of the grid, and the range of the positions along it, in cells.
struct Axis {
  double origin = 0;
  double cell_size = 1;
  std::int64_t block = 1;
  std::int64_t first_cell = 0;  ///< of the lowest block that is used
  std::int64_t blocks = 1;

  [[nodiscard]] double in_cells(double x) const { return (x - origin) / cell_size; }
  [[nodiscard]] bool has_cell_for(double x) const { return in_cells(x) >= INT_MIN && in_cells(x) < INT_MAX + 1.0; }

  void cover(double lowest, double highest) {
    first_cell = round_down(static_cast<double>(round_down(in_cells(lowest))) / static_cast<double>(block)) * block;
    blocks = (round_down(in_cells(highest)) - first_cell) / block + 1;
  }

  /// The block, and the cell within it.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> digits(double x) const {
    const std::int64_t cell = round_down(in_cells(x)) - first_cell;
    const std::int64_t which =
        (block & (block - 1)) == 0 ? cell >> std::countr_zero<std::uint64_t>(block) : cell / block;
    return {which, cell - which * block};
  }
};

/// Some neighboring digits. The others have a weight of 0.
struct Key {
  std::array<std::int64_t, max_axes> block_weights{};
  std::array<std::int64_t, max_axes> cell_weights{};
  std::int64_t values = 1;
};

/// From the least significant.
std::vector<Key> plan_keys(std::span<const Axis> axes) {
  std::vector<Key> keys(1);
  const auto add_digit = [&](auto weights, std::size_t axis, std::int64_t radix) {
    if (saturating_product(keys.back().values, radix) > std::int64_t{1} << 32) keys.emplace_back();
    (keys.back().*weights)[axis] = keys.back().values;
    keys.back().values *= radix;
  };
  for (std::size_t axis = axes.size(); axis-- > 0;) add_digit(&Key::cell_weights, axis, axes[axis].block);
  for (std::size_t axis = axes.size(); axis-- > 0;) add_digit(&Key::block_weights, axis, axes[axis].blocks);
  return keys;
}

std::vector<Axis> axes_of(const CellGrid& grid) {
  if (!(grid.cell_size > 0 && std::isfinite(grid.cell_size))) {
    fail("order_by_cell: the cell size is {}, and must be positive and finite", grid.cell_size);
  }
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < grid.block.size(); ++axis) {
    if (grid.block[axis] < 1)
      fail("order_by_cell: an extent of the block is {}, and must be positive", grid.block[axis]);
    if (!std::isfinite(grid.origin[axis]))
      fail("order_by_cell: the origin holds {}, and must be finite", grid.origin[axis]);
    axes.push_back({grid.origin[axis], grid.cell_size, grid.block[axis]});
  }
  return axes;
}

/// The range of some numbers. A NaN among them makes it reach to infinity.
struct Range {
  double lowest = INFINITY;
  double highest = -INFINITY;

  void include(double x) {
    if (x >= lowest && x <= highest) [[likely]]
      return;
    lowest = std::min(lowest, x);
    highest = std::isnan(x) ? INFINITY : std::max(highest, x);
  }
};

template <class S>
class Positions {
 public:
  Positions(const ArrayState& array, const CellGrid& grid)
      : array_(array), data_(array), chunks_(*array.context(), array.size()), axes_(axes_of(grid)) {}

  Array<int> order() {
    for (std::size_t axis = 0; axis < axes_.size() && array_.size() > 0; ++axis) measure(axis);
    Buffer<KeyedIndex> items(array_.context()->memory(), array_.size(), "the keys of a sort");
    for (bool first = true; const Key& key : plan_keys(axes_)) {
      chunks_.for_each([&](std::int64_t /*chunk*/, std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) items[i] = {0, first ? static_cast<int>(i) : items[i].index};
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
          add_digits(key, axis, std::span(items).subspan(begin, end - begin));
      });
      radix_sort(*array_.context(), items, std::bit_width<std::uint64_t>(key.values - 1));
      first = false;
    }
    const NewArray<int> order(array_.context(), array_.size(), "order");
    chunks_.for_each([&](std::int64_t /*chunk*/, std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) order[i] = items[i].index;
    });
    return order.array();
  }

 private:
  [[nodiscard]] double coordinate(std::int64_t index, std::size_t axis) const {
    return data_[index * axes_.size() + axis];
  }

  void add_digits(const Key& key, std::size_t axis, std::span<KeyedIndex> items) const {
    for (KeyedIndex& item : items) {
      const auto [block, cell] = axes_[axis].digits(coordinate(item.index, axis));
      item.key += block * key.block_weights[axis] + cell * key.cell_weights[axis];
    }
  }

  /// Finds the blocks that are used along the axis.
  void measure(std::size_t axis) {
    const auto range_of = [&](std::int64_t begin, std::int64_t end) {
      Range range;
      for (std::int64_t i = begin; i < end; ++i) range.include(coordinate(i, axis));
      return range;
    };
    Range all;
    for (const Range& part : chunks_.map(range_of)) {
      all.include(part.lowest);
      all.include(part.highest);
    }
    if (!axes_[axis].has_cell_for(all.lowest) || !axes_[axis].has_cell_for(all.highest)) refuse_first_stray();
    axes_[axis].cover(all.lowest, all.highest);
  }

  [[noreturn]] void refuse_first_stray() const {
    for (std::int64_t i = 0; i < array_.size(); ++i) {
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        if (axes_[axis].has_cell_for(coordinate(i, axis))) continue;
        fail("order_by_cell: position {} of {} has the coordinate {}, which is in no cell that fits an int", i,
             array_.describe(), coordinate(i, axis));
      }
    }
    bug("the positions changed while they were being sorted");
  }

  const ArrayState& array_;
  HostData<S> data_;
  Chunks chunks_;
  std::vector<Axis> axes_;
};

}  // namespace

template <Coordinate S>
Array<int> order_by_cell(const ArrayHandle& positions, const CellGrid& grid) {
  require_host("order_by_cell");
  return Positions<S>(positions.get(), grid).order();
}

template Array<int> order_by_cell<float>(const ArrayHandle&, const CellGrid&);
template Array<int> order_by_cell<double>(const ArrayHandle&, const CellGrid&);
template Array<int> order_by_cell<int>(const ArrayHandle&, const CellGrid&);

}  // namespace lacuna::detail
