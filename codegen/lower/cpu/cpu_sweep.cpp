#include <bit>

#include "codegen/lower/cpu/cpu_loops.hpp"
#include "codegen/lower/cpu/sweep_prefetch.hpp"

namespace lacuna::detail::passes {
namespace {

/// Loads whole aligned tiles and shuffles them. lower_sweep.hpp has a worked example.
class CpuSweep final : public Sweep {
 public:
  CpuSweep(TaskBuilder& code, const LoopAccesses& accesses, const Strategy& strategy)
      : Sweep(code, accesses, strategy, code.lane()), prefetcher_(code, node_, tiling_) {
    if (!strategy.sweep->prefetches) return;
    for (const MemoryAccess& access : accesses.all()) {
      if (strategy.of(access).method == AccessMethod::stencil && access.op() != Op::is_active)
        prefetcher_.note(access.resource(), *accesses.stencil_offset(access));
    }
  }

  void build(const LoopBody& body) override {
    code_.builder.for_(code_.argument(Task::begin), code_.argument(Task::end),
                       [&](Value item) { build_piece(code_(item), body); });
  }

 private:
  using FromTile = std::function<Expression(const Cell& offset)>;

  void before_piece() override { prefetcher_.prefetch_borders(entry_); }
  void before_tile() override { prefetcher_.prefetch_tile(entry_, index_); }

  [[nodiscard]] Expression test_own_bit(Expression bits, Expression first_bit, Expression /*exists*/) const override {
    const Type result[] = {Type::boolean};
    return code_(code_.builder.add({Op::test_bit, {bits, first_bit, lane_}}, result)[0]);
  }

  [[nodiscard]] Expression test_neighbor_bit(const Cell& offset) const override {
    return from_whole_tiles(offset, max_axes - 1, [&](const Cell& at) {
      const MaskPlace mask = find_mask(at, Choice::by_tile);
      return test_own_bit(mask.bits, mask.first_bit + index_ + distance_of(at), code_.always());
    });
  }

  [[nodiscard]] Expression tile_address(int field, int component, const Cell& offset, const Cell& step) const override {
    const TilePlace tile = find_tile(field, component, offset, step, Choice::by_tile);
    return tile.base.plus_bytes(tile.constant_bytes).element(lane_, tile.stride);
  }

  [[nodiscard]] Expression load(int field, int component, const Cell& offset) const override {
    if (tiling_.ragged_axis >= 0) return load_ragged(field, component, offset);
    return from_whole_tiles(offset, max_axes - 1, [&](const Cell& at) { return read_tile(field, component, at); });
  }

  /// Along each axis up to `axis` where the offset is not a multiple of the tile, shuffles two aligned tiles into one.
  [[nodiscard]] Expression from_whole_tiles(Cell offset, int axis, const FromTile& take) const {
    if (axis < 0) return take(offset);
    const int tile = tiling_.tile[axis];
    const int distance = offset[axis] - floor_divide(offset[axis], tile) * tile;
    offset[axis] -= distance;
    const Expression low = from_whole_tiles(offset, axis - 1, take);
    if (distance == 0) return low;
    offset[axis] += tile;
    const Expression high = from_whole_tiles(offset, axis - 1, take);
    const ir::LaneShift shift{static_cast<std::int16_t>(tiling_.strides[axis]), static_cast<std::int16_t>(tile),
                              distance};
    return code_(code_.builder.pure(Op::shift_lanes, low.type(), {low, high},
                                    {.immediate = std::bit_cast<std::int64_t>(shift)}));
  }

  /// A row that crosses into the next container is two masked loads.
  [[nodiscard]] Expression load_ragged(int field, int component, const Cell& offset) const {
    const Type type = to_type(code_.signature[field].element.scalar);
    const int axis = tiling_.ragged_axis;
    const int extent = node_.extents[axis];
    Cell step{};
    step[axis] = floor_divide(offset[axis], extent);
    const int beyond = offset[axis] - step[axis] * extent;
    const Expression is_near = beyond == 0 ? code_.always() : (corner_[axis] + lane_).below(extent - beyond);
    const Expression near = code_.read(type, tile_address(field, component, offset, step), is_near);
    if (beyond == 0) return near;
    ++step[axis];
    return is_near.select(near, code_.read(type, tile_address(field, component, offset, step), !is_near));
  }

  SweepPrefetcher prefetcher_;
};

}  // namespace

std::unique_ptr<Sweep> make_cpu_sweep(TaskBuilder& code, const TaskSpec& spec) {
  return std::make_unique<CpuSweep>(code, *spec.loop, spec.strategy);
}

}  // namespace lacuna::detail::passes
