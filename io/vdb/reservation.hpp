// Accounting for the memory of OpenVDB, which allocates for itself.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "core/memory.hpp"

namespace lacuna::detail {

/// Bytes that count against a context's limit for as long as this lives. Safe from any thread.
class Reservation {
 public:
  Reservation(std::shared_ptr<MemoryBudget> budget, std::string purpose)
      : budget_(std::move(budget)), purpose_(std::move(purpose)) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { budget_->refund(bytes_); }

  /// Throws MemoryError if `bytes` more would pass the limit.
  void add(std::int64_t bytes) {
    budget_->charge(bytes, purpose_);
    bytes_ += bytes;
  }

  /// Throws MemoryError unless the system would supply `bytes` more now. OpenVDB allocates in destructors, so running
  /// out of memory inside OpenVDB ends the process.
  void require_from_system(std::int64_t bytes) const;

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::string purpose_;
  std::atomic<std::int64_t> bytes_ = 0;
};

}  // namespace lacuna::detail
