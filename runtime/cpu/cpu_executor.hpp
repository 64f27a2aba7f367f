#pragma once

#include "runtime/cpu/tile_memory.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

/// Runs compiled tasks on the CPU. It keeps its scratch memory from one launch to the next.
///
/// A loop's items are dealt into groups whose size follows from the amount of work alone. Each group reduces and
/// appends on its own, and the groups are then combined in order, so no result depends on the threads.
class CpuExecutor {
 public:
  void run(const Module& module, const Arguments& arguments, FaultSlot& faults);

 private:
  struct Schedule {
    std::int64_t items = 1;
    std::int64_t items_a_group = 1;
    std::int64_t cells_a_group = 1;
    std::int64_t cells = 1;

    [[nodiscard]] std::int64_t groups() const { return divide_up(items, items_a_group); }
  };

  void run_task(const Task& task, TaskFunction function, FaultSlot& faults);
  void run_groups(const Task& task, TaskFunction function, const Schedule& schedule, FaultSlot& faults);
  Schedule schedule_range(const Task& task);
  Schedule schedule_sweep(const Task& task);
  Word supply(const Task& task, const Input& input);
  const std::uint64_t* snapshot_masks(int field);
  void prepare_groups(const Task& task, std::int64_t groups);
  void collect_groups(const Task& task, std::int64_t groups);

  const Arguments* arguments_ = nullptr;
  std::vector<Word> locals_;

  // The state of the running task.
  std::vector<Word> inputs_;
  std::span<const Container> containers_;
  std::int64_t merged_length_ = 0;
  std::int64_t segment_length_ = 0;
  Buffer<std::uint64_t> mask_snapshot_;
  std::vector<Word> outputs_;         // for each group
  std::vector<EntryWriter> writers_;  // for each group
  std::vector<void*> cursors_;
  std::unique_ptr<EntryLog> requests_;
  std::vector<std::unique_ptr<TileWorker>> tile_workers_;
};

}  // namespace lacuna::detail
