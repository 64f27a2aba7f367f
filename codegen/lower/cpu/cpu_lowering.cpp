// How a task on the CPU reaches its inputs, its logs and the tables of its trees.
#include "codegen/lower/cpu/cpu_loops.hpp"
#include "core/entry_layout.hpp"
#include "runtime/module/long_sums.hpp"
#include "snode/structure/hash_scheme.hpp"

namespace lacuna::detail::passes {
namespace {

class CpuLowering final : public DeviceLowering {
 public:
  using DeviceLowering::DeviceLowering;

  void build_range(const LoopBody& body) override { build_cpu_range(*this, spec.strategy, body); }
  std::unique_ptr<Sweep> make_sweep() override { return make_cpu_sweep(*this, spec); }
  std::unique_ptr<WindowLowering> make_window(const Window& window) override {
    return (window.members[0]->writes() ? make_cpu_scatter : make_cpu_gather)(*this, spec.strategy, window);
  }

  Expression output() override { return word(Task::output_words, std::ssize(task.outputs) - 1); }

  Expression has_faulted() override {
    const Expression raised = argument(Task::faults).plus_bytes(offsetof(FaultSlot, raised));
    return read(Type::boolean, raised, always(), ir::Reach::shared);
  }

  Expression call(RuntimeFunction function, Type result, const Values& arguments) override {
    return add_call(function, result, ir::joined({argument(Task::faults)}, arguments));
  }

  Workers workers() override { return {constant(Type::i64, task.most_lanes), lane()}; }

  Expression is_drain_due() override {
    const Expression timer = input({Input::Kind::long_sums}).plus_bytes(offsetof(DrainTimer, additions_left));
    const Expression left = read(Type::i64, timer, always()) - lanes();
    write(timer, always(), left);
    return left < 0;
  }

  void drain_at_random(Value address, Value condition, Value /*term*/) override {
    const auto drain = [&](const Values& lane) {
      call(RuntimeFunction::drain_sum, Type::boolean, {input({Input::Kind::long_sums}), lane[0]});
      return Values{};
    };
    builder.when(is_drain_due() & condition, [&] { with_region(Op::each_lane, {address}, drain); });
  }

  /// Each group of items has its own EntryCursor into the log.
  void add_entry(int log, int entry_bytes, const std::function<void(Expression)>& fill) override {
    const Expression cursor = word(Task::cursors, position_in(task.logs, log)).invariant_read(Type::address);
    const Expression next = cursor.plus_bytes(offsetof(EntryCursor, next));
    const Expression end = cursor.plus_bytes(offsetof(EntryCursor, end));
    const auto pointer_at = [&](Value address) { return read(Type::address, address, always()); };
    const auto grow = [&] { return call(RuntimeFunction::grow_entries, Type::boolean, {cursor}); };
    builder.when(only_if(pointer_at(next).equals(pointer_at(end)), grow, always()), [&] {
      const Expression entry = pointer_at(next);
      fill(entry);
      write(next, always(), entry.plus_bytes(entry_bytes));
    });
  }

  std::optional<int> log_of_removals(int /*resource*/, Removal /*removal*/) override { return std::nullopt; }

  // Another thread may grow a pool or a hash table during the task. So the input is the address of a pointer to the
  // table, and not the table itself.
  Expression chunk_table(int tree, int pool) override {
    return input({Input::Kind::chunk_table, tree, pool}).invariant_read(Type::address);
  }

  Expression latest_chunk_table(int tree, int pool) override {
    const Expression pointer = input({Input::Kind::chunk_table, tree, pool});
    return read(Type::address, pointer, always(), ir::Reach::shared);
  }

  HashView hash_table(int tree, int node) override {
    const Expression pointer = input({Input::Kind::hash_table, tree, node});
    const Expression view = read_member(Type::address, pointer, 0, ir::Reach::shared);
    const Expression entries = read_member(Type::address, view, offsetof(HashScheme::View, entries));
    return {entries, read_member(Type::u64, view, offsetof(HashScheme::View, last))};
  }

  /// Four slots along each of the last three axes keep a cell and all its neighbours apart.
  Expression cache_slot(const Point& cell) override {
    Expression slot = constant(Type::i32, 0);
    for (const Expression& coordinate : cell) slot = (slot * 4 + (coordinate & 3)) % ir::lookup_cache_slots;
    return slot;
  }

  Expression activate(RuntimeFunction function, int tree, int node, const Values& arguments) override {
    const Values which{input({Input::Kind::tree, tree}), constant(Type::i32, node)};
    return call(function, Type::u32, ir::joined(which, arguments));
  }

  [[nodiscard]] bool fills_new_blocks(const Structure& /*structure*/) const override { return true; }

  /// Acquiring is free on the CPU, so it is done whether or not the tree may change.
  [[nodiscard]] ir::Reach topology_reach(bool publishes, bool /*may_change*/) const override {
    return publishes ? ir::Reach::shared : ir::Reach::active_lanes;
  }

 private:
  Expression read_input(const Input& wanted, Type type) override {
    return word(Task::input_words, position_in(task.inputs, wanted)).invariant_read(type);
  }

  Expression word(Task::Argument words, std::int64_t index) { return argument(words).plus_bytes(8 * index); }
};

}  // namespace

std::unique_ptr<DeviceLowering> make_cpu_lowering(Task& task, ir::Builder& builder, const TaskSpec& spec) {
  return std::make_unique<CpuLowering>(task, builder, spec);
}

}  // namespace lacuna::detail::passes
