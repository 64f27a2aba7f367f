#pragma once

#include <thread>
#include <unordered_map>

#include "codegen/launch/fault_names.hpp"
#include "codegen/llvm/gpu_records.hpp"
#include "core/gpu/buffer.hpp"

namespace lacuna::detail {

/// Keeps the faults of launches that nobody has waited for yet. Callers hold a Gpu::Turn.
///
/// Launches whose faults would read alike share a record on the card. So a loop of launches needs no new ones, and a
/// graph's arguments stay the same from run to run. The first thread to wait gets a fault, and so does the thread that
/// launched the kernel: either may be about to use the data.
class GpuFaults {
 public:
  explicit GpuFaults(ContextState& context);
  GpuFaults(const GpuFaults&) = delete;
  GpuFaults& operator=(const GpuFaults&) = delete;
  ~GpuFaults();

  /// Where a launch on this thread is to report, given its kernel's serial.
  [[nodiscard]] GpuFault* record_for(std::int64_t kernel, const Trace& trace);
  [[nodiscard]] std::uint32_t* counter() const { return counter_.data(); }
  /// Drops a fault that a better error stands for.
  void forget(GpuFault* record);

 private:
  struct Owner {
    FaultNames names;
    std::thread::id thread;
  };

  void collect();
  void throw_for_this_thread();

  ContextState& context_;
  GpuBuffer<GpuFault> records_;
  GpuBuffer<std::uint32_t> counter_;
  std::vector<Owner> owners_;  // of the records in use
  std::unordered_map<std::string, std::size_t> positions_;
  std::string key_;
  bool has_launched_ = false;                                          // since the last collection
  std::exception_ptr unseen_;                                          // by any thread
  std::unordered_map<std::thread::id, std::exception_ptr> by_thread_;  // its own first, until it has seen that
};

}  // namespace lacuna::detail
