#include "runtime/gpu/gpu_executor.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "runtime/gpu/gpu_inputs.hpp"
#include "runtime/gpu/gpu_log.hpp"
#include "runtime/gpu/gpu_undo.hpp"
#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view purpose = "launching kernels";

/// A grid's size depends only on the amount of work, so that a reduction has the same bits on every GPU. Both limits
/// are more than the largest GPU runs at once.
constexpr std::int64_t most_blocks = 1 << 14;
constexpr std::int64_t most_reducing_blocks = 1 << 11;
/// Each thread has a table for running loops backward, so long loops get fewer threads.
constexpr std::int64_t most_saved_bytes = 1 << 28;

template <class T>
void ensure_size(GpuBuffer<T>& buffer, const ContextState& context, std::int64_t size) {
  if (buffer.size() < size) buffer = {context, size, purpose};
}

}  // namespace

class GpuExecutor::TaskRun {
 public:
  TaskRun(GpuExecutor& executor, const CompiledKernel& kernel, const Task& task, const Arguments& arguments,
          const GpuLaunchHead& head)
      : executor_(executor),
        kernel_(kernel),
        task_(task),
        effects_(task.gpu->effects),
        arguments_(arguments),
        resources_(arguments.resources()),
        head_(head) {}

  void run(GpuFunction function, GpuTimer::Sample* sample) {
    for (int tree = 0; tree < std::ssize(resources_.trees); ++tree) {
      gpu_tree(tree).bring_to_gpu(std::ranges::count(effects_.changed_trees, tree) > 0);
    }
    count_items();
    if (items_ == 0 && task_.outputs.empty()) return;
    const Grid grid = choose_grid();
    ensure_size(executor_.partial_totals_, arguments_.context(), grid.blocks * std::ssize(task_.outputs));
    head_.partial_totals = executor_.partial_totals_.data();
    if (const std::int64_t bytes = saved_bytes(task_, arguments_); bytes > 0) {
      saved_table_ = {arguments_.context(), saturating_product(bytes, grid.blocks * grid.threads), saved_table_purpose};
    }
    for (const int log : task_.logs) logs_.emplace_back(task_, log, arguments_, iterations_, entries_seen(log));
    long_sums_ = executor_.drains_.table_for(task_, iterations_);

    // A second run must visit the same cells as the first, so the inputs that list the cells are looked up only once.
    std::vector<Word> argument(head_words + task_.inputs.size());
    std::memcpy(argument.data(), &head_, sizeof(head_));
    fill_in(argument, &TaskRun::swept_input);
    make_headroom();
    if (!effects_.is_repeatable && may_run_out()) prepare_undo();
    do {
      fill_in(argument, &TaskRun::current_input);
      executor_.profiler_.gpu_timer().time(sample, [&] {
        arguments_.context().gpu()->launch(function, grid, std::as_bytes(std::span(argument)));
        executor_.drains_.restore(long_sums_);
      });
    } while (!had_room());
    for (GpuLog& log : logs_) log.commit();
  }

 private:
  static constexpr std::size_t head_words = sizeof(GpuLaunchHead) / sizeof(Word);

  [[nodiscard]] GpuTree& gpu_tree(std::int64_t index) const { return *resources_.trees[index]->gpu(); }
  [[nodiscard]] GpuTree& swept_tree() const { return gpu_tree(resources_[task_.swept].tree); }
  [[nodiscard]] int swept_node() const { return resources_[task_.swept].node; }
  std::int64_t& entries_seen(int log) { return kernel_.entries_seen[{&task_, log}]; }

  void count_items() {
    if (task_.kind == Task::Kind::sweep) {
      const std::int64_t containers = swept_tree().containers(swept_node()).size();
      items_ = containers * task_.items_a_container;
      iterations_ = containers * resources_.node(task_.swept).container_cells;
    } else if (task_.kind == Task::Kind::range) {
      const bool is_known = std::ranges::count(task_.bounds, Input::Kind::local, &Input::kind) == 0;
      const auto bound = [&](const Input& input) { return traced_input(arguments_, input); };
      items_ = iterations_ = is_known ? count_iterations(task_, arguments_, bound) : Task::most_iterations;
    }
  }

  [[nodiscard]] Grid choose_grid() const {
    const GpuTask& gpu = *task_.gpu;
    if (gpu.is_alone) return {1, 1};
    const bool few = !task_.outputs.empty() || gpu.has_copies || items_ == Task::most_iterations;
    const std::int64_t with_tables =
        most_saved_bytes / gpu.threads / std::max<std::int64_t>(saved_bytes(task_, arguments_), 1);
    const std::int64_t most = std::min(few ? most_reducing_blocks : most_blocks, with_tables);
    return {std::max<std::int64_t>(std::min(divide_up(items_, gpu.items_a_step), most), 1), gpu.threads};
  }

  /// In the worst case, all of a tree's activations take from one pool.
  [[nodiscard]] std::int64_t most_activations(int tree) const {
    std::int64_t times = 0;
    for (const GpuEffects::Use& use : effects_.activations) {
      if (resources_[use.resource].tree == tree) times += use.times;
    }
    return saturating_product(iterations_, times);
  }

  void make_headroom() const {
    for (const GpuEffects::Use& activation : effects_.activations) {
      const Resource& target = resources_[activation.resource];
      gpu_tree(target.tree).make_headroom(target.node, most_activations(target.tree));
    }
  }

  [[nodiscard]] bool may_run_out() const {
    const auto has_room = [&](const GpuEffects::Use& activation) {
      const Resource& target = resources_[activation.resource];
      return gpu_tree(target.tree).has_room_for(target.node, most_activations(target.tree));
    };
    return !std::ranges::all_of(effects_.activations, has_room) || std::ranges::any_of(logs_, &GpuLog::may_overflow);
  }

  /// Few runs need undoing. So if the memory limit leaves no room for a copy anywhere, the task runs without one.
  void prepare_undo() {
    for (const TreeImage::Place place : {TreeImage::Place::with_the_tree, TreeImage::Place::on_the_host}) {
      try {
        undo_.emplace(effects_, arguments_, head_.fault, place);
        return;
      } catch (const MemoryError&) {
        undo_.reset();
      }
    }
  }

  void fill_in(std::span<Word> argument, std::optional<Word> (TaskRun::*supply)(const Input&)) {
    for (std::size_t index = 0; index < task_.inputs.size(); ++index) {
      if (const std::optional<Word> word = (this->*supply)(task_.inputs[index])) argument[head_words + index] = *word;
    }
  }

  std::optional<Word> swept_input(const Input& input) {
    switch (input.kind) {
      using enum Input::Kind;
      case containers:
      case container_count:
      case neighbors: return data_input(arguments_, task_, input);
      case mask_snapshot:
        mask_snapshot_ = swept_tree().snapshot_masks(swept_node());
        return address_word(mask_snapshot_.data());
      default: return std::nullopt;
    }
  }

  std::optional<Word> current_input(const Input& input) {
    const auto index = static_cast<int>(input.index);
    switch (input.kind) {
      using enum Input::Kind;
      case containers:
      case container_count:
      case neighbors:
      case mask_snapshot: return std::nullopt;
      case saved_table: return address_word(saved_table_.data());
      case long_sums: return address_word(long_sums_.entries);
      case long_sum_count: return address_word(long_sums_.count);
      case long_sum_size: return long_sums_.size;
      case log_entries:
      case log_order:
      case log_capacity:
      case log_count: return logs_[index].supply(input.kind);
      default: return data_input(arguments_, task_, input);
    }
  }

  [[nodiscard]] bool can_run_again() const { return effects_.is_repeatable || undo_; }

  /// Waits for the task if it could have run out of room. If it did, makes room for another run or throws MemoryError.
  bool had_room() {
    std::optional<std::pair<int, GpuTree::Shortfall>> short_tree;
    std::vector<int> settled;
    for (const auto [resource, times] : effects_.activations) {
      const int tree = resources_[resource].tree;
      if (std::ranges::count(settled, tree) > 0) continue;
      settled.push_back(tree);
      const std::optional<GpuTree::Shortfall> shortfall = gpu_tree(tree).settle();
      if (shortfall && (!short_tree || !shortfall->has_grown)) short_tree = {resource, *shortfall};
    }
    for (std::size_t index = 0; index < logs_.size(); ++index) entries_seen(task_.logs[index]) = logs_[index].count();
    const auto full_log = std::ranges::find_if(logs_, &GpuLog::has_overflowed);
    if (!short_tree && full_log == logs_.end()) return true;

    if (undo_) undo_->restore();
    if (short_tree && !(can_run_again() && short_tree->second.has_grown)) {
      fail_for_blocks(short_tree->first, short_tree->second);
    }
    if (!can_run_again()) full_log->fail_for_overflow();
    for (GpuLog& log : logs_) log.prepare_repeat();
    return false;
  }

  [[noreturn]] void fail_for_blocks(int resource, GpuTree::Shortfall shortfall) const {
    if (!can_run_again()) executor_.faults_.forget(head_.fault);
    const std::string problem = fmt::format("{}: the tree of {} needs about {}", arguments_.describe(),
                                            resources_.describe(resource), format_bytes(shortfall.bytes));
    if (!shortfall.has_grown) {
      fail<NamedMemoryError>("{}, which is more than the card or the memory limit has left; free something", problem);
    }
    fail<NamedMemoryError>(
        "{}, and too little memory was left to undo the loop and run it again. Some writes were lost; free "
        "something, or call Tree::reserve({}) before it",
        problem, shortfall.bytes);
  }

  GpuExecutor& executor_;
  const CompiledKernel& kernel_;
  const Task& task_;
  const GpuEffects& effects_;
  const Arguments& arguments_;
  const Resources& resources_;
  GpuLaunchHead head_;
  // These are upper bounds if the loop's bounds are known only on the GPU.
  std::int64_t items_ = 1;
  std::int64_t iterations_ = 1;
  GpuBuffer<std::uint64_t> mask_snapshot_;
  GpuBuffer<std::byte> saved_table_;
  GpuLongSums long_sums_;
  std::vector<GpuLog> logs_;
  std::optional<GpuUndo> undo_;
};

GpuExecutor::GpuExecutor(ContextState& context, Profiler& profiler)
    : context_(context),
      profiler_(profiler),
      faults_(context),
      drains_(context),
      blocks_finished_(context, 1, purpose, Contents::zeros) {}

std::int64_t GpuExecutor::version() const {
  return locals_.size() + partial_totals_.size() + drains_.capacity() + faults_.reuses() +
         profiler_.gpu_timer().resets();
}

void GpuExecutor::run(const CompiledKernel& kernel, const Arguments& arguments) {
  arguments.resources().prepare_writes();
  ensure_size(locals_, context_, kernel.module.locals);
  const GpuLaunchHead head{.fault = faults_.record_for(kernel.serial, arguments),
                           .faults_raised = faults_.counter(),
                           .blocks_finished = blocks_finished_.data(),
                           .locals = locals_.data()};
  GpuTimer::Sample* const sample = profiler_.count_gpu_launch(kernel.module, arguments);
  for (std::size_t index = 0; index < kernel.module.tasks.size(); ++index) {
    TaskRun(*this, kernel, kernel.module.tasks[index], arguments, head).run((*kernel.gpu_functions)[index], sample);
  }
}

}  // namespace lacuna::detail
