#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace lacuna::detail {

/// A value that is made by the first thread that needs it. After a failure, the next thread tries again.
///
/// Making the value may take a Gpu::Lock, so a thread that holds a Gpu::Lock must not ask for the value.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    if (const T* value = peek()) return *value;
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    is_made_ = true;
    return *value_;
  }

  /// Null if it is not made yet.
  [[nodiscard]] const T* peek() const { return is_made_ ? &*value_ : nullptr; }

  /// These two are not safe while another thread uses the value.
  void set(T value) {
    value_.emplace(std::move(value));
    is_made_ = true;
  }
  void reset() {
    is_made_ = false;
    value_.reset();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
  mutable std::atomic<bool> is_made_ = false;
};

}  // namespace lacuna::detail
