#pragma once

#include "core/gpu/buffer.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

/// The buffer for one log in one run of a task. The buffer cannot grow during the run.
class GpuLog {
 public:
  /// `iterations` is an upper bound for the task. `expected` is the number of entries that earlier runs suggest.
  GpuLog(const Task& task, int log, const Arguments& arguments, std::int64_t iterations, std::int64_t expected);

  [[nodiscard]] Word supply(Input::Kind kind) const;
  [[nodiscard]] bool may_overflow() const { return most_entries() > capacity_; }
  /// Waits for the run, and returns how many entries it produced, including any that did not fit.
  [[nodiscard]] std::int64_t count();
  [[nodiscard]] bool has_overflowed() const { return count_ > capacity_; }
  /// Throws the MemoryError for an overflow in a task that cannot be run again.
  [[noreturn]] void fail_for_overflow() const;
  /// Empties the log, and makes room for all the entries of the last run. Throws MemoryError.
  void prepare_repeat() { allocate(std::max(capacity_, count_)); }
  /// Adds the entries to their matrix builder or, if they are requests, carries them out.
  void commit();

 private:
  [[nodiscard]] std::int64_t most_entries() const;
  [[nodiscard]] std::int64_t choose_capacity(std::int64_t expected) const;
  void allocate(std::int64_t capacity);
  [[nodiscard]] Allocation in_order();
  void remove_cells() const;

  const GpuTask& task_;
  int log_;
  const Arguments& arguments_;
  ContextState& context_;
  std::int64_t iterations_;
  int entry_bytes_;
  std::int64_t capacity_ = 0;
  std::int64_t count_ = 0;
  GpuBuffer<std::byte> entries_;
  GpuBuffer<std::uint64_t> order_;
  GpuBuffer<std::int64_t> counter_;
};

}  // namespace lacuna::detail
