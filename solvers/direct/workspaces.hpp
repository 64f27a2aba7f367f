#pragma once

#include <array>
#include <mutex>

#include "core/memory.hpp"

namespace lacuna::detail {

/// The memory that solves work in, kept from one solve to the next. Safe from several threads.
class Workspaces {
 public:
  /// Room for some numbers, with undefined contents, for as long as this lives.
  class Lease {
   public:
    Lease(Workspaces& owner, const std::shared_ptr<MemoryBudget>& memory, std::int64_t size)
        : owner_(owner), buffer_(owner.take()) {
      if (buffer_.size() >= size) return;
      buffer_ = {};
      buffer_ = {memory, size, "a solve"};
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { owner_.give_back(std::move(buffer_)); }

    [[nodiscard]] double* data() { return buffer_.data(); }

   private:
    Workspaces& owner_;
    Buffer<double> buffer_;
  };

  /// Frees what is not in use.
  void release() {
    const std::scoped_lock lock(mutex_);
    while (count_ > 0) idle_[--count_] = {};
  }

 private:
  Buffer<double> take() {
    const std::scoped_lock lock(mutex_);
    return count_ > 0 ? std::move(idle_[--count_]) : Buffer<double>();
  }

  void give_back(Buffer<double>&& buffer) {
    const std::scoped_lock lock(mutex_);
    if (count_ < idle_.size()) idle_[count_++] = std::move(buffer);
  }

  std::mutex mutex_;
  std::array<Buffer<double>, 8> idle_;  // a stack, so that nested leases get the same buffers each time
  std::size_t count_ = 0;
};

}  // namespace lacuna::detail
