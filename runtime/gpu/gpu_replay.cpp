#include "runtime/gpu/gpu_replay.hpp"

#include "runtime/execution/changes.hpp"
#include "runtime/gpu/gpu_inputs.hpp"
#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {
namespace {

/// Whether queueing the task is all that the host does for it.
bool is_only_queued(const Task& task) {
  return task.gpu->effects.activations.empty() && task.logs.empty() && task.saved_columns == 0 &&
         !task.needs(Input::Kind::mask_snapshot);
}

/// The derivative of a field may have to be cleared between two launches.
bool can_be_replayed(const GpuReplay::Launch& launch) {
  const Resources& resources = launch.arguments.resources();
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    if (resources[index].field >= 0 && resources.field(index).role != Role::value) return false;
  }
  return !launch.kernel.needs_race_checks && std::ranges::all_of(launch.kernel.module.tasks, is_only_queued);
}

/// The array or the tree that an input is of, and its field or node if that matters. Nothing for an input that is
/// constant, or that is covered by the launch's numbers or the executor's version.
std::optional<std::pair<const void*, int>> owner_of(const Resources& resources, const Task& task, const Input& input) {
  const auto index = static_cast<int>(input.index);
  switch (input.kind) {
    using enum Input::Kind;
    case constant:
    case number:
    case local:
    case long_sums:
    case long_sum_count:
    case long_sum_size: return std::nullopt;
    case extent:
    case data:
    case capacity:
    case step: return {{resources[index].array.get(), 0}};
    case background:
    case plane: return {{&resources.tree(index), resources[index].field}};
    case topology_changed:
    case chunk_table:
    case hash_table:
    case hash_last:
    case allocator: return {{resources.trees[index].get(), 0}};
    case containers:
    case container_count:
    case neighbors: return {{&resources.tree(task.swept), resources[task.swept].node}};
    default: return {{&input, 0}};  // which it shares with no other
  }
}

}  // namespace

GpuReplay::GpuReplay(std::vector<Launch> launches)
    : launches_(std::move(launches)), is_possible_(std::ranges::all_of(launches_, can_be_replayed)) {
  if (!is_possible_) return;
  std::set<Subject> known;
  for (const auto& [kernel, arguments] : launches_) {
    for (const Task& task : kernel.module.tasks) add_task(arguments, task, known);
  }
}

void GpuReplay::add_task(const Arguments& arguments, const Task& task, std::set<Subject>& known) {
  const Resources& resources = arguments.resources();
  for (int tree = 0; tree < std::ssize(resources.trees); ++tree)
    trees_[resources.trees[tree].get()] |= std::ranges::count(task.gpu->effects.changed_trees, tree) > 0;

  const auto add = [&](const Input& input) {
    const auto owner = owner_of(resources, task, input);
    if (owner && known.emplace(owner->first, owner->second, input.kind, input.part, input.step).second)
      lookups_.push_back({arguments, task, input});
  };
  std::ranges::for_each(task.inputs, add);
  // These choose the size of the grid.
  std::ranges::for_each(task.bounds, add);
  if (task.kind == Task::Kind::sweep) add({Input::Kind::container_count});
}

bool GpuReplay::look_up(const GpuExecutor& executor) {
  // A watcher must see a tree between the launches.
  if (std::ranges::any_of(trees_, [](const auto& tree) { return !tree.first->watchers().empty(); })) return false;
  try {
    for (const auto& [tree, is_changed] : trees_) tree->gpu()->bring_to_gpu(is_changed);
    for (const auto& [arguments, task, input] : lookups_) words_.push_back(data_input(arguments, task, input));
  } catch (const MemoryError&) {
    return false;  // the launch that needs the memory will say so by name
  }
  for (const Launch& launch : launches_) std::ranges::copy(launch.arguments.numbers(), std::back_inserter(words_));
  words_.push_back(executor.version());
  words_.push_back(std::hash<std::thread::id>()(std::this_thread::get_id()));  // each has its own records of faults
  return true;
}

bool GpuReplay::try_run(Gpu& gpu, const GpuExecutor& executor, Profiler& profiler) {
  if (!is_possible_) return false;
  std::swap(words_, last_words_);
  words_.clear();
  if (!look_up(executor)) words_.clear();
  if (words_.empty() || words_ != last_words_ || !gpu.can_repeat_batch() || profiler.gpu_timer().is_batch_picked())
    return false;

  for (const auto& [kernel, arguments] : launches_) {
    prepare_changes(kernel.footprint, arguments.resources());
    (void)profiler.count_gpu_launch(kernel.module, arguments);
  }
  gpu.repeat_batch();
  return true;
}

}  // namespace lacuna::detail
