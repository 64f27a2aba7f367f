#include "core/gpu/routine.cuh"
#include "core/gpu/scan.cuh"
#include "numerics/arrays/reorder_arguments.hpp"

namespace lacuna::detail {

/// The bounds of both.
__device__ CellBounds operator+(CellBounds a, const CellBounds& b) {
#pragma unroll
  for (int axis = 0; axis < most_cell_axes; ++axis) {
    a.lowest[axis] = min(a.lowest[axis], b.lowest[axis]);
    a.highest[axis] = max(a.highest[axis], b.highest[axis]);
  }
  a.first_stray = min(a.first_stray, b.first_stray);
  return a;
}

/// Calls `visit(axis, coordinate)`.
template <class Visit>
__device__ void for_each_coordinate(const PackedPositions& positions, std::int64_t index, Visit visit) {
  const auto number = [&](std::int64_t place) -> double {
    if (positions.type == ScalarType::f32) return static_cast<const float*>(positions.coordinates)[place];
    if (positions.type == ScalarType::i32) return static_cast<const int*>(positions.coordinates)[place];
    return static_cast<const double*>(positions.coordinates)[place];
  };
#pragma unroll
  for (int axis = 0; axis < most_cell_axes; ++axis) {
    if (axis < positions.axis_count) visit(axis, number(index * positions.axis_count + axis));
  }
}

extern "C" __global__ void __launch_bounds__(tile_threads) measure_cells(const CellMeasuring job) {
  const auto bounds_of = [&](std::int64_t index) {
    CellBounds bounds;
    for_each_coordinate(job.positions, index, [&](int axis, double x) {
      if (job.positions.axes[axis].has_cell_for(x)) {
        bounds.lowest[axis] = bounds.highest[axis] = static_cast<int>(job.positions.axes[axis].cell_of(x));
      } else {
        bounds.first_stray = static_cast<int>(index);
      }
    });
    return bounds;
  };
  const auto bounds = sum_in_block<CellBounds>(job.shares.begin(blockIdx.x), job.shares.end(blockIdx.x), bounds_of);
  if (threadIdx.x != 0) return;
#pragma unroll
  for (int axis = 0; axis < most_cell_axes; ++axis) {
    atomicMin(&job.bounds->lowest[axis], bounds.lowest[axis]);
    atomicMax(&job.bounds->highest[axis], bounds.highest[axis]);
  }
  atomicMin(&job.bounds->first_stray, bounds.first_stray);
}

extern "C" __global__ void make_keys(const KeyMaking job) {
  for (const std::int64_t index : each_index(job.positions.count)) {
    std::int64_t key = 0;
    for_each_coordinate(job.positions, job.order != nullptr ? job.order[index] : index, [&](int axis, double x) {
      const auto [block, cell] = job.positions.axes[axis].digits(x);
      key += block * job.key.block_weights[axis] + cell * job.key.cell_weights[axis];
    });
    job.keys[index] = key;
  }
}

extern "C" __global__ void rank_keys(const KeyRanking job) {
  for (const std::int64_t index : each_index(job.count)) job.ranks[index] = job.keys[index];
}

/// Whichever of an index's first two uses comes here later meets the other, so the second is always reported.
extern "C" __global__ void check_order(const OrderCheck check) {
  for (const std::int64_t position : each_index(check.count)) {
    const int from_end = static_cast<int>(check.count - position);
    const int index = check.order[position];
    const bool is_inside = index >= 0 && index < check.count;
    const int misfit = is_inside ? min(from_end, atomicMax(&check.first_uses[index], from_end)) : from_end;
    if (misfit > 0) atomicMax(check.first_misfit, misfit);
  }
}

}  // namespace lacuna::detail
