#include <climits>

#include "codegen/lower/gpu/gpu_loops.hpp"

namespace lacuna::detail::passes {
namespace {

/// A GPU reads masks in words of this size.
constexpr int word_bits = 32;

Expression read_bit(Expression bits, Expression bit) {
  const Expression word = bits.element(bit / word_bits, 4).invariant_read(Type::i32);
  return ((word >> (bit % word_bits).as(Type::i32)) & 1).as(Type::boolean);
}

/// The lanes of a tile are threads, and each thread loads its own cell from whichever container holds that cell.
class GpuSweep final : public Sweep {
 public:
  GpuSweep(TaskBuilder& code, const LoopAccesses& accesses, const Strategy& strategy)
      : Sweep(code, accesses, strategy, code.argument(GpuTask::thread) % strategy.sweep->tiling.lanes) {}

  void build(const LoopBody& body) override {
    const GpuTask& gpu = *code_.task.gpu;
    const Expression items = code_.input({Input::Kind::container_count}, Type::i64) * code_.task.items_a_container;
    const Expression stride = code_.argument(GpuTask::blocks) * gpu.items_a_step;
    code_.for_every(code_.argument(GpuTask::block) * gpu.items_a_step, stride, items, [&](Expression item) {
      if (gpu.items_a_step > 1) {
        const Expression own = item + (code_.argument(GpuTask::thread) / tiling_.lanes).as(Type::i64);
        has_item_ = own < items;
        item = has_item_.select(own, item);
      }
      build_piece(item, body);
      body.after_step();
    });
  }

 private:
  [[nodiscard]] Expression test_own_bit(Expression bits, Expression first_bit, Expression exists) const override {
    if (tiling_.ragged_axis < 0 && tiling_.lanes % word_bits == 0) {
      // Each warp has one word, at a constant distance from the previous tile's word.
      const Expression word = bits.element((first_bit - unrolled_cells_) / word_bits, 4).element(lane_ / word_bits, 4);
      return ((word.plus_bytes(unrolled_cells_ / CHAR_BIT).invariant_read(Type::i32) >> lane_ % word_bits) & 1)
          .as(Type::boolean);
    }
    return read_bit(bits, first_bit + exists.select(lane_, code_.constant(Type::i32, 0)).as(Type::i64));
  }

  [[nodiscard]] Expression test_neighbor_bit(const Cell& offset) const override {
    const MaskPlace mask = find_mask(offset, Choice::by_lane);
    return read_bit(mask.bits, mask.first_bit + index_ + distance_of(offset) + lane_.as(Type::i64));
  }

  /// The constant comes last, since a load can add a constant to an address that its thread has worked out once.
  [[nodiscard]] Expression tile_address(int field, int component, const Cell& offset, const Cell& step) const override {
    const TilePlace tile = find_tile(field, component, offset, step, Choice::by_lane);
    return tile.base.element(lane_, tile.stride).plus_bytes(tile.constant_bytes);
  }

  [[nodiscard]] Expression load(int field, int component, const Cell& offset) const override {
    if (tiling_.ragged_axis < 0) return read_tile(field, component, offset);
    const Type type = to_type(code_.signature[field].element.scalar);
    return code_.read(type, tile_address(field, component, offset, {}), code_.always());
  }
};

}  // namespace

std::unique_ptr<Sweep> make_gpu_sweep(TaskBuilder& code, const TaskSpec& spec) {
  return std::make_unique<GpuSweep>(code, *spec.loop, spec.strategy);
}

}  // namespace lacuna::detail::passes
