#include "runtime/cpu/cpu_executor.hpp"

#include <algorithm>

#include "core/poll.hpp"
#include "runtime/cpu/entry_waves.hpp"
#include "runtime/execution/inputs.hpp"
#include "runtime/execution/requests.hpp"
#include "runtime/module/polling.hpp"
#include "runtime/values/evaluate.hpp"
#include "snode/storage/active_cells.hpp"

namespace lacuna::detail {
namespace {

constexpr std::int64_t most_groups = 1 << 20;

/// A loop gets a few dozen groups at least, in case its iterations are slow, and a few hundred once each is long enough
/// to repay its call. Large loops get groups small enough to keep each group's float sum accurate, up to a limit on the
/// number of groups.
std::int64_t group_cells(std::int64_t cells) {
  constexpr std::int64_t fewest_groups = 16;
  constexpr std::int64_t wanted_groups = 256;
  constexpr std::int64_t long_enough = 1024;
  const std::int64_t wanted = std::max(cells / wanted_groups, std::min(cells / fewest_groups, long_enough));
  return std::max(std::clamp<std::int64_t>(wanted, simd_lanes, 1 << 15), cells / most_groups);
}

/// The work, in units of Task::cost, that is worth handing to another thread.
constexpr std::int64_t work_a_thread = 1 << 17;

/// Each group costs as much as dozens of cells. Only the sums of floats can show how the cells are grouped. So other
/// loops take groups as large as the smallest share of work that a thread takes.
std::int64_t group_cells(std::int64_t cells, const Task& task, const Resources& resources) {
  if (const std::int64_t most = cells_a_group_in_waves(task, resources); most > 0)
    return round_up(std::min(group_cells(cells), std::max(most, cells / most_groups)), TileTable::most_lanes);
  const auto is_exact = [](const Output& output) { return !is_float(output.type) || output.combiner != Op::add; };
  const bool may_regroup = task.logs.empty() && std::ranges::all_of(task.outputs, is_exact);
  const std::int64_t wanted = std::max(group_cells(cells), may_regroup ? work_a_thread / task.cost : 0);
  if (may_regroup) return round_up(wanted, task.most_lanes);
  return wanted < TileTable::most_lanes ? wanted : round_up(wanted, TileTable::most_lanes);
}

/// Combines every `stride`th word. Sums of floats are taken in double.
Word reduce(const Output& output, std::span<const Word> words, std::size_t stride) {
  const Type type = output.type == Type::f32 ? Type::f64 : output.type;
  Word total = identity_of(output.combiner, type);
  for (std::size_t index = 0; index < words.size(); index += stride) {
    const Word part = normalize(output.type, words[index]);
    total = evaluate(output.combiner, type, total, evaluate_cast(output.type, type, part));
  }
  return evaluate_cast(type, output.type, total);
}

/// The length of the one row as which the task sees its merged arrays, or 0 if it must see them as they are.
std::int64_t merged_length(const Task& task, const Resources& resources) {
  if (task.merged_arrays.empty()) return 0;
  const ArrayState& first = *resources[task.merged_arrays[0]].array;
  const auto is_alike = [&](int array) {
    return std::ranges::equal(resources[array].array->extents(), first.extents());
  };
  return first.size() <= INT32_MAX / 2 && std::ranges::all_of(task.merged_arrays, is_alike) ? first.size() : 0;
}

/// One thread's table for `save` and `restore`, if the task needs one, and the task's inputs with the table's address.
class SavedTable {
 public:
  SavedTable(const Task& task, const Arguments& arguments, std::span<const Word> inputs) : inputs_(inputs) {
    const auto input = std::ranges::find(task.inputs, Input::Kind::saved_table, &Input::kind);
    if (input == task.inputs.end()) return;
    memory_ =
        Allocation(arguments.context().memory(), saturating_product(saved_bytes(task, arguments), task.most_lanes),
                   saved_table_purpose, Contents::undefined);
    own_inputs_.assign(inputs.begin(), inputs.end());
    own_inputs_[input - task.inputs.begin()] = address_word(memory_.data());
    inputs_ = own_inputs_;
  }

  [[nodiscard]] std::span<const Word> inputs() const { return inputs_; }

 private:
  std::span<const Word> inputs_;
  std::vector<Word> own_inputs_;
  Allocation memory_;
};

}  // namespace

void CpuExecutor::run(const Module& module, const Arguments& arguments, FaultSlot& faults) {
  arguments_ = &arguments;
  locals_.resize(module.locals);
  arguments.resources().prepare_writes();
  try {
    for (std::size_t index = 0; index < module.tasks.size(); ++index)
      run_task(module.tasks[index], (*module.functions)[index], faults);
  } catch (...) {
    *this = {};  // otherwise the task's scratch memory would count against the limit until the next launch
    throw;
  }
}

void CpuExecutor::run_task(const Task& task, TaskFunction function, FaultSlot& faults) {
  merged_length_ = merged_length(task, arguments_->resources());
  const Schedule schedule = task.kind == Task::Kind::range   ? schedule_range(task)
                            : task.kind == Task::Kind::sweep ? schedule_sweep(task)
                                                             : Schedule{};
  if (schedule.items == 0 && task.outputs.empty()) return;
  inputs_.clear();
  for (const Input& input : task.inputs) inputs_.push_back(supply(task, input));
  prepare_groups(task, schedule.groups());
  run_groups(task, function, schedule, faults);
  collect_groups(task, schedule.groups());
  mask_snapshot_ = {};
  if (requests_) carry_out(std::exchange(requests_, nullptr)->take(), arguments_->resources());
}

void CpuExecutor::run_groups(const Task& task, TaskFunction function, const Schedule& schedule, FaultSlot& faults) {
  Poller poller(arguments_->context());
  const auto run_on_one_thread = [&](std::span<const Word> inputs, std::int64_t first, std::int64_t last) {
    const SavedTable table(task, *arguments_, inputs);
    const PolledCode polled(poller);
    for (std::int64_t group = first; group < last && (group == 0 || !poller.should_stop()); ++group) {
      const std::int64_t begin = group * schedule.items_a_group;
      function(table.inputs().data(), begin, std::min(begin + schedule.items_a_group, schedule.items),
               outputs_.data() + group * task.outputs.size(), cursors_.data() + group * task.logs.size(), &faults);
    }
  };
  ContextState& context = arguments_->context();
  const std::int64_t groups = schedule.groups();
  const bool in_order = task.in_order || (task.order_matters && context.options().deterministic);
  const std::int64_t grain =
      in_order ? groups : divide_up(work_a_thread, saturating_product(schedule.cells_a_group, task.cost) / 2 + 1);
  TileCache::Setting setting{arguments_->resources(), context, nullptr, context.threads(), schedule.cells};
  const auto prefers_one_thread = [&](const TilePlan& plan) { return is_quicker_in_place(plan, setting, task.cost); };
  if (groups <= grain || std::ranges::any_of(task.tiles, prefers_one_thread)) setting.threads = 1;
  const int threads = setting.threads;
  const auto deal = [&](const auto& run_piece) {
    if (cells_a_group_in_waves(task, arguments_->resources()) > 0)
      return run_in_waves(context, threads, groups, writers_, run_piece);
    // The launch has already set this thread's floating-point mode.
    if (threads == 1 && groups > 0) return run_piece(0, groups);
    context.parallel_for(groups, grain, std::ref(run_piece));
  };
  if (task.tiles.empty() && !task.needs(Input::Kind::long_sums)) {
    deal([&](std::int64_t first, std::int64_t last) { run_on_one_thread(inputs_, first, last); });
    return poller.throw_if_stopped();
  }

  TiledRun tiled(task, inputs_, setting, tile_workers_);
  const auto run_piece = [&](std::int64_t first, std::int64_t last) {
    const auto run = [&](std::span<const Word> inputs) { run_on_one_thread(inputs, first, last); };
    tiled.run_piece(std::min(divide_up(schedule.cells, groups) * (last - first), schedule.cells), std::ref(run));
  };
  deal(run_piece);
  if (!faults.out_of_memory) tiled.finish();
  poller.throw_if_stopped();
}

CpuExecutor::Schedule CpuExecutor::schedule_range(const Task& task) {
  const auto bound = [&](const Input& input) { return supply(task, input); };
  const std::int64_t cells = count_iterations(task, *arguments_, bound);
  if (cells == 0) return {.items = 0};
  const auto row_length =
      static_cast<std::int64_t>(bound(task.bounds.back()) - bound(task.bounds[task.bounds.size() / 2 - 1]));

  constexpr std::int64_t longest_segment = 1 << 30;
  const std::int64_t cells_a_group = group_cells(cells, task, arguments_->resources());
  segment_length_ =
      round_up(std::min({row_length, cells_a_group, longest_segment}), std::max(task.sum_lanes, simd_lanes));
  const std::int64_t items_a_group = divide_up(cells_a_group, std::min(segment_length_, row_length));
  return {cells / row_length * divide_up(row_length, segment_length_), items_a_group, cells_a_group, cells};
}

CpuExecutor::Schedule CpuExecutor::schedule_sweep(const Task& task) {
  containers_ = arguments_->resources().tree(task.swept).lists().containers(arguments_->resources()[task.swept].node);
  const std::int64_t items = std::ssize(containers_) * task.items_a_container;
  const std::int64_t items_a_group =
      divide_up(group_cells(items * task.cells_an_item, task, arguments_->resources()), task.cells_an_item);
  return {items, items_a_group, items_a_group * task.cells_an_item, items * task.cells_an_item};
}

Word CpuExecutor::supply(const Task& task, const Input& input) {
  const Resources& resources = arguments_->resources();
  const auto index = static_cast<int>(input.index);
  switch (input.kind) {
    using enum Input::Kind;
    case local: return locals_[index];
    case extent:
      if (merged_length_ == 0 || std::ranges::count(task.merged_arrays, index) == 0) break;
      return input.part + 1 == resources[index].axes ? merged_length_ : 1;
    case background: return address_word(resources.field(index).constant(Inactive::background));
    case tree: return address_word(resources.trees[index].get());
    case topology_changed: return address_word(&resources.trees[index]->topology_changed());
    case chunk_table: return address_word(resources.trees[index]->pool(input.part).table_address());
    case hash_table: return address_word(resources.trees[index]->table(input.part).view_address());
    case containers: return address_word(containers_.data());
    case container_count: return containers_.size();
    case neighbors:
      return address_word(resources.tree(task.swept).lists().neighbors(resources[task.swept].node, input.step));
    case mask_snapshot: return address_word(snapshot_masks(task.swept));
    case segment_length: return segment_length_;
    case saved_table:
    case own_array:
    case long_sums:
    case tile_table: return 0;  // each thread fills in its own
    default: break;
  }
  return traced_input(*arguments_, input);
}

const std::uint64_t* CpuExecutor::snapshot_masks(int field) {
  const TreeStorage& tree = arguments_->resources().tree(field);
  const int node = arguments_->resources()[field].node;
  const NodeInfo& info = tree.node(node);
  const std::int64_t words = divide_up(info.container_cells, Bits::word_bits);
  const std::int64_t size = std::ssize(containers_) * words + 1;  // a row's load can run past the last word
  mask_snapshot_ = {arguments_->context().memory(), size, "a copy of the active cells"};
  mask_snapshot_[size - 1] = 0;
  arguments_->context().parallel_for(std::ssize(containers_), container_grain(info), [&](auto begin, auto end) {
    for (std::int64_t entry = begin; entry < end; ++entry) {
      const Bits mask = tree.mask(node, first_place(info, containers_[entry].number));
      mask.copy_to(&mask_snapshot_[entry * words], info.container_cells);
    }
  });
  return mask_snapshot_.data();
}

void CpuExecutor::prepare_groups(const Task& task, std::int64_t groups) {
  outputs_.clear();
  writers_.clear();
  cursors_.clear();
  const bool makes_requests = std::ranges::count(task.logs, Request::log) > 0;
  requests_ = makes_requests ? new_request_log(arguments_->context()) : nullptr;
  for (std::int64_t group = 0; group < groups && !(task.outputs.empty() && task.logs.empty()); ++group) {
    for (const Output& output : task.outputs) outputs_.push_back(identity_of(output.combiner, output.type));
    for (const int log : task.logs)
      writers_.emplace_back(log == Request::log ? *requests_ : *arguments_->resources()[log].log);
  }
  for (EntryWriter& writer : writers_) cursors_.push_back(writer.cursor());
}

void CpuExecutor::collect_groups(const Task& task, std::int64_t groups) {
  for (std::size_t index = 0; index < task.outputs.size(); ++index) {
    const Output& output = task.outputs[index];
    const auto words = std::span(outputs_).subspan(groups > 0 ? index : 0);
    locals_[output.local] = groups == 1 ? normalize(output.type, words[0]) : reduce(output, words, task.outputs.size());
  }
  for (EntryWriter& writer : writers_) writer.commit();
}

}  // namespace lacuna::detail
