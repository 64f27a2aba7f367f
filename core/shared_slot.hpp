#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace lacuna::detail {

/// A shared pointer that several threads may exchange at once. libc++ has no `std::atomic<std::shared_ptr<T>>`.
template <class T>
class SharedSlot {
 public:
  std::shared_ptr<T> exchange(std::shared_ptr<T> value) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(value_, std::move(value));
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<T> value_;
};

}  // namespace lacuna::detail
