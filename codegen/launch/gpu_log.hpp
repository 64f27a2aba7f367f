#pragma once

#include "codegen/passes/program.hpp"
#include "codegen/trace/trace.hpp"
#include "core/gpu/buffer.hpp"

namespace lacuna::detail {

/// Where one run of a task writes the entries of one of its logs. It cannot grow during the run.
class GpuLog {
 public:
  /// `iterations` is the most that the task can have. `expected` is a count that earlier runs suggest.
  GpuLog(const Task& task, int log, const Trace& trace, std::int64_t iterations, std::int64_t expected);

  [[nodiscard]] ir::Word supply(Input::Kind kind) const;
  [[nodiscard]] bool may_overflow() const { return most_entries() > capacity_; }
  /// Waits for the run, and gives how many entries it had, whether they fitted or not.
  [[nodiscard]] std::int64_t count();
  [[nodiscard]] bool has_overflowed() const { return count_ > capacity_; }
  /// Throws the MemoryError for that, in a task that cannot be run again.
  [[noreturn]] void fail_for_overflow() const;
  /// Empties it, with room for as many entries as it had. Throws MemoryError.
  void prepare_repeat() { allocate(std::max(capacity_, count_)); }
  /// Adds the entries to their matrix builder, or carries them out.
  void commit();

 private:
  [[nodiscard]] std::int64_t most_entries() const;
  [[nodiscard]] std::int64_t choose_capacity(std::int64_t expected) const;
  void allocate(std::int64_t capacity);
  [[nodiscard]] Allocation in_order();
  void remove_cells() const;

  const GpuTask& task_;
  int log_;
  const Trace& trace_;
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
