#include <cmath>

#include <lacuna/numerics/reorder.hpp>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "core/recorder.hpp"
#include "core/tracing.hpp"
#include "numerics/arrays/chunks.hpp"
#include "numerics/arrays/packed_data.hpp"
#include "numerics/arrays/radix_sort.hpp"
#include "numerics/arrays/reorder_on_gpu.hpp"

namespace lacuna::detail {
namespace {

/// From the least significant.
std::vector<CellKey> plan_keys(std::span<const CellAxis> axes, int most_bits) {
  std::vector<CellKey> keys(1);
  const auto add_digit = [&](auto weights, std::size_t axis, std::int64_t radix) {
    if (saturating_product(keys.back().values, radix) > std::int64_t{1} << most_bits) keys.emplace_back();
    (keys.back().*weights)[axis] = keys.back().values;
    keys.back().values *= radix;
  };
  for (std::size_t axis = axes.size(); axis-- > 0;) add_digit(&CellKey::cell_weights, axis, axes[axis].block);
  for (std::size_t axis = axes.size(); axis-- > 0;) add_digit(&CellKey::block_weights, axis, axes[axis].blocks);
  return keys;
}

std::vector<CellAxis> axes_of(const CellGrid& grid) {
  if (!(grid.cell_size > 0 && std::isfinite(grid.cell_size))) {
    fail("order_by_cell: the cell size is {}, and must be positive and finite", grid.cell_size);
  }
  std::vector<CellAxis> axes;
  for (std::size_t axis = 0; axis < grid.block.size(); ++axis) {
    if (grid.block[axis] < 1)
      fail("order_by_cell: an extent of the block is {}, and must be positive", grid.block[axis]);
    if (!std::isfinite(grid.origin[axis]))
      fail("order_by_cell: the origin holds {}, and must be finite", grid.origin[axis]);
    axes.emplace_back(grid.origin[axis], grid.cell_size, grid.block[axis]);
  }
  return axes;
}

template <class S>
void require_cell(const ArrayState& array, std::int64_t index, const S* position, std::span<const CellAxis> axes) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].has_cell_for(position[axis])) continue;
    fail("order_by_cell: position {} of {} has the coordinate {}, which is in no cell that fits an int", index,
         array.describe(), static_cast<double>(position[axis]));
  }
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
    for (bool first = true; const CellKey& key : plan_keys(axes_, 32)) {
      chunks_.for_each([&](std::int64_t /*chunk*/, std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) items[i] = {0, first ? static_cast<int>(i) : items[i].index};
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
          add_digits(key, axis, std::span(items).subspan(begin, end - begin));
      });
      radix_sort(*array_.context(), items, key.bits());
      first = false;
    }
    return indices_of(array_.context(), items);
  }

 private:
  [[nodiscard]] double coordinate(std::int64_t index, std::size_t axis) const {
    return data_[index * axes_.size() + axis];
  }

  void add_digits(const CellKey& key, std::size_t axis, std::span<KeyedIndex> items) const {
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
    axes_[axis].cover(axes_[axis].cell_of(all.lowest), axes_[axis].cell_of(all.highest));
  }

  [[noreturn]] void refuse_first_stray() const {
    for (std::int64_t i = 0; i < array_.size(); ++i) require_cell(array_, i, &data_[i * axes_.size()], axes_);
    bug("the positions changed while they were being sorted");
  }

  const ArrayState& array_;
  PackedData<S> data_;
  Chunks chunks_;
  std::vector<CellAxis> axes_;
};

template <class S>
Array<int> order_on_gpu(const ArrayState& array, const CellGrid& grid) {
  static_assert(most_cell_axes == max_axes);
  std::vector<CellAxis> axes = axes_of(grid);
  const NewArray<int> order(array.context(), array.size(), "order");
  if (array.size() == 0) return order.array();
  const PackedData<S> data(array);
  const PositionsOnGpu positions(*array.context(), data.get(), ElementTraits<S>::type.scalar, array.size());
  const CellBounds bounds = positions.measure(axes);
  if (bounds.first_stray < array.size()) {
    std::array<S, max_axes> position{};
    array.read(bounds.first_stray, 1, position.data());
    require_cell(array, bounds.first_stray, position.data(), axes);
    bug("the host and the card disagree about a position's cell");
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[axis].cover(bounds.lowest[axis], bounds.highest[axis]);
  positions.sort(axes, plan_keys(axes, 62), order.data());
  return order.array();
}

}  // namespace

template <class S>
Array<int> order_by_cell(const ArrayHandle& positions, const CellGrid& grid) {
  const DefaultFloatingPoint mode;
  require_host("order_by_cell");
  if (const Recorder* recorder = active_differentiation()) recorder->require_unrepeated("order_by_cell");
  const ArrayHandle whole = positions.whole();
  note_read({whole.shared()});
  if (whole.get().context()->gpu()) return order_on_gpu<S>(whole.get(), grid);
  return Positions<S>(whole.get(), grid).order();
}

template Array<int> order_by_cell<float>(const ArrayHandle&, const CellGrid&);
template Array<int> order_by_cell<double>(const ArrayHandle&, const CellGrid&);
template Array<int> order_by_cell<int>(const ArrayHandle&, const CellGrid&);

}  // namespace lacuna::detail
