// How a task on a GPU reaches its inputs, its logs and the tables of its trees.
#include "codegen/lower/gpu/gpu_effects.hpp"
#include "codegen/lower/gpu/gpu_loops.hpp"
#include "runtime/module/long_sums.hpp"

namespace lacuna::detail::passes {
namespace {

class GpuLowering final : public DeviceLowering {
 public:
  using DeviceLowering::DeviceLowering;

  void build_range(const LoopBody& body) override { build_gpu_range(*this, body); }
  std::unique_ptr<Sweep> make_sweep() override { return make_gpu_sweep(*this, spec); }
  std::unique_ptr<WindowLowering> make_window(const Window& window) override {
    return make_gpu_scatter(*this, spec, window, window.copy_cells > 0 ? &copy_for(window) : nullptr);
  }
  void end_loop() override {
    for (auto& [array, copy] : copies_) copy.flush();
  }

  Expression output() override { return argument(GpuTask::locals).plus_bytes(8 * task.outputs.back().local); }
  Expression has_faulted() override { return read(Type::boolean, argument(GpuTask::fault), always()); }

  Expression call(RuntimeFunction function, Type result, const Values& arguments) override {
    return add_call(function, result, arguments);
  }

  Workers workers() override {
    const Expression count = argument(GpuTask::blocks) * task.gpu->threads;
    return {count, argument(GpuTask::block) * task.gpu->threads + argument(GpuTask::thread).as(Type::i64)};
  }

  Expression is_drain_due() override { return is_one_in(additions_a_drain, roll_dice()); }

  void drain_at_random(Value address, Value condition, Value term) override {
    const Expression roll = roll_dice();
    builder.when(is_one_in(additions_a_look, roll) & condition, [&] {
      const Expression is_due = is_one_in(additions_a_drain, roll).as(Type::u32);
      call(RuntimeFunction::drain_sum, Type::u32,
           {input({Input::Kind::long_sums}), input({Input::Kind::long_sum_count}),
            input({Input::Kind::long_sum_size}, Type::u32), address, term, is_due});
    });
  }

  /// The threads' entries land in any order, but each thread's entries keep their own. So a stable sort by iteration
  /// restores the loop's order.
  void add_entry(int log, int entry_bytes, const std::function<void(Expression)>& fill) override {
    const std::int64_t index = position_in(task.logs, log);
    const Expression position = call(RuntimeFunction::claim_entry, Type::i64, {input({Input::Kind::log_count, index})});
    builder.when(position < input({Input::Kind::log_capacity, index}, Type::i64), [&] {
      fill(input({Input::Kind::log_entries, index}).element(position, entry_bytes));
      if (!task.gpu->must_sort(log)) return;
      write(input({Input::Kind::log_order, index}).element(position, 8), always(), iteration);
    });
  }

  std::optional<int> log_of_removals(int resource, Removal removal) override {
    std::vector<GpuEffects::Removals>& kinds = task.gpu->effects.removals;
    if (kinds.empty()) return std::nullopt;
    return GpuEffects::Removals::log(position_in(kinds, {resource, removal}));
  }

  // No pool or hash table grows during a task, so the inputs are the tables themselves.
  Expression chunk_table(int tree, int pool) override { return input({Input::Kind::chunk_table, tree, pool}); }
  Expression latest_chunk_table(int tree, int pool) override { return chunk_table(tree, pool); }

  HashView hash_table(int tree, int node) override {
    const Expression entries = input({Input::Kind::hash_table, tree, node});
    return {entries, input({Input::Kind::hash_last, tree, node}, Type::u64)};
  }

  /// A thread has one slot, in its registers.
  Expression cache_slot(const Point& /*cell*/) override { return constant(Type::i32, 0); }

  /// The launch learns from the pool that the blocks ran out. But a `while` that may be waiting for the lost write
  /// needs a fault to end it.
  Expression activate(RuntimeFunction function, int tree, int node, const Values& arguments) override {
    const Expression allocator = input({Input::Kind::allocator, tree, node});
    const Expression block = call(function, Type::u32, ir::joined({allocator}, arguments));
    const GpuEffects& effects = task.gpu->effects;
    if (effects.has_while_loop && !effects.is_repeatable)
      check(FaultKind::exception, !block.below(signature.trees[tree]->shared_blocks), -1, {});
    return block;
  }

  /// Spare blocks hold the background before the launch begins, which suffices if no other constant block exists.
  [[nodiscard]] bool fills_new_blocks(const Structure& structure) const override { return structure.shared_blocks > 1; }

  /// Acquiring empties the multiprocessor's cache, so it is done only where it is needed.
  [[nodiscard]] ir::Reach topology_reach(bool publishes, bool may_change) const override {
    if (!may_change) return ir::Reach::active_lanes;
    return publishes ? ir::Reach::shared : ir::Reach::watched;
  }

 private:
  /// Each thread has a linear congruential generator, with a multiplier from Steele and Vigna (2022).
  Expression roll_dice() {
    const Expression dice = argument(GpuTask::dice);
    const Expression roll = read(Type::u32, dice, always()) * 0x915f'77f5 + 0x7f4a'7c15;
    write(dice, always(), roll);
    return roll;
  }

  static Expression is_one_in(std::int64_t count, const Expression& roll) {
    return roll.below((std::int64_t{1} << 32) / count);
  }

  SharedCopy& copy_for(const Window& scatter) {
    const MemoryAccess& first = *scatter.members.front();
    const TilePlan& plan = spec.strategy.tiles[scatter.plan];
    return copies_.try_emplace(first.resource(), *this, plan, scatter.copy_cells, first).first->second;
  }

  Expression read_input(const Input& wanted, Type type) override {
    if (wanted.kind == Input::Kind::local)
      return argument(GpuTask::locals).plus_bytes(8 * wanted.index).invariant_read(type);
    return {builder, builder.pure(Op::parameter, type, {}, {.immediate = position_in(task.inputs, wanted)})};
  }

  std::map<int, SharedCopy> copies_;  // by the array
};

}  // namespace

std::unique_ptr<DeviceLowering> make_gpu_lowering(Task& task, ir::Builder& builder, const TaskSpec& spec) {
  const Strategy& strategy = spec.strategy;
  task.gpu = GpuTask{.effects = find_gpu_effects(spec.code, spec.loop, spec.signature),
                     .is_alone = strategy.is_serial,
                     .threads = strategy.threads,
                     .is_unrolled = strategy.sweep && strategy.sweep->unrolled_axis >= 0 && !strategy.is_serial,
                     .items_a_step = strategy.items_a_step};
  return std::make_unique<GpuLowering>(task, builder, spec);
}

}  // namespace lacuna::detail::passes
