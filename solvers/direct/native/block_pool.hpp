#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "core/memory.hpp"

namespace lacuna::detail {

/// The contribution blocks that pass between tasks. The system takes about as long to supply fresh pages as a front
/// takes to fill them, so a solver that keeps factorizing keeps its blocks. Safe from several threads.
template <class T>
class BlockPool {
 public:
  explicit BlockPool(std::shared_ptr<MemoryBudget> memory) : memory_(std::move(memory)) {}

  /// Not while blocks are being taken.
  void set_keeping(bool keeps) {
    keeps_ = keeps;
    if (!keeps) idle_.clear();
  }

  /// At least `size` numbers.
  Buffer<T> take(std::int64_t size) {
    if (keeps_ && size >= least_size) {
      const std::scoped_lock lock(mutex_);
      const auto fitting = first_of_at_least(size);
      if (fitting != idle_.end()) {
        Buffer<T> block = std::move(*fitting);
        idle_.erase(fitting);
        return block;
      }
      // So that there are never more blocks than were once in use together.
      if (!idle_.empty()) idle_.pop_back();
    }
    return {memory_, size, "the factorization"};
  }

  void give_back(Buffer<T> block) {
    if (!keeps_ || block.size() < least_size) return;
    const std::scoped_lock lock(mutex_);
    const auto place = first_of_at_least(block.size());
    idle_.insert(place, std::move(block));
  }

 private:
  /// The C library reuses smaller blocks well, and they can be too many to keep sorted.
  static constexpr std::int64_t least_size = 1 << 13;

  auto first_of_at_least(std::int64_t size) { return std::ranges::lower_bound(idle_, size, {}, &Buffer<T>::size); }

  std::shared_ptr<MemoryBudget> memory_;
  bool keeps_ = false;
  std::mutex mutex_;
  std::vector<Buffer<T>> idle_;  // by size
};

}  // namespace lacuna::detail
