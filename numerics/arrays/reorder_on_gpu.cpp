#include "numerics/arrays/reorder_on_gpu.hpp"

#include "core/gpu/algorithms.hpp"

extern "C" const char lacuna_array_reorder_ptx[];

namespace lacuna::detail {
namespace {

constexpr std::string_view for_sort = "the keys of a sort";

template <class Arguments>
void run(const ContextState& context, const char* name, Grid grid, const Arguments& arguments) {
  context.gpu()->run(Routine<Arguments>{lacuna_array_reorder_ptx, name}, grid, arguments);
}

/// `first[second[i]]`, for each i.
GpuBuffer<std::uint32_t> composed(const ContextState& context, const GpuBuffer<std::uint32_t>& first,
                                  const GpuBuffer<std::uint32_t>& second) {
  GpuBuffer<std::uint32_t> both(context, first.size(), for_sort);
  gather_on_gpu(context, reinterpret_cast<const std::byte*>(first.data()), second,
                reinterpret_cast<std::byte*>(both.data()), sizeof(std::uint32_t));
  return both;
}

}  // namespace

PackedPositions PositionsOnGpu::along(std::span<const CellAxis> axes) const {
  PackedPositions positions{coordinates_, type_, count_, static_cast<int>(axes.size()), {}};
  std::ranges::copy(axes, positions.axes.begin());
  return positions;
}

CellBounds PositionsOnGpu::measure(std::span<const CellAxis> axes) const {
  const GpuBuffer<CellBounds> bounds(context_, std::array{CellBounds{}}, for_sort);
  const Shares shares(count_);
  run(context_, "measure_cells", {shares.count(), tile_threads}, CellMeasuring{along(axes), shares, bounds.data()});
  return bounds.read(0);
}

void PositionsOnGpu::sort(std::span<const CellAxis> axes, std::span<const CellKey> keys, int* order) const {
  GpuBuffer<std::uint32_t> so_far;
  for (const CellKey& key : keys) {
    GpuBuffer<std::uint64_t> values(context_, count_, for_sort);
    run(context_, "make_keys", grid_for(count_), KeyMaking{along(axes), key, so_far.data(), values.data()});
    GpuBuffer<std::uint32_t> step = sort_on_gpu(context_, std::move(values), count_, key.bits()).order;
    so_far = so_far.size() == 0 ? std::move(step) : composed(context_, so_far, step);
  }
  context_.gpu()->copy(order, so_far.data(), so_far.bytes());
}

void sort_ranks_on_gpu(const ContextState& context, const KeyRanks& keys, std::int64_t count, int* order) {
  GpuBuffer<std::uint64_t> ranks(context, count, for_sort);
  run(context, "rank_keys", grid_for(count), KeyRanking{keys, count, ranks.data()});
  const SortedKeys sorted = sort_on_gpu(context, std::move(ranks), count, keys.bits());
  context.gpu()->copy(order, sorted.order.data(), sorted.order.bytes());
}

std::int64_t first_misfit_on_gpu(const ContextState& context, const int* order, std::int64_t count) {
  const GpuBuffer<int> uses(context, count + 1, "the check of an order", Contents::zeros);
  run(context, "check_order", grid_for(count),
      OrderCheck{order, static_cast<int>(count), uses.data(), uses.data() + count});
  return count - uses.read(count);
}

}  // namespace lacuna::detail
