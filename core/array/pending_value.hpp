#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include <lacuna/core/array_handle.hpp>

namespace lacuna::detail {

/// The value of an array that has yet to be computed, such as `a + 2 * b`.
class PendingValue {
 public:
  virtual ~PendingValue() = default;

  /// Computes the value into its own array. This may happen in the middle of any call.
  virtual void evaluate(const ArrayHandle& array) const = 0;
  /// Computes the value into another array of the same type and extents, if that is the same as evaluating and copying.
  [[nodiscard]] virtual bool try_to_store(const ArrayHandle& target) const = 0;
};

/// Holds an array's PendingValue until the value has been computed, once. Safe from any thread.
class LACUNA_EXPORT PendingSlot {
 public:
  [[nodiscard]] bool is_pending() const { return is_pending_; }
  /// Null once the value has been computed.
  [[nodiscard]] std::shared_ptr<const PendingValue> pending() const {
    if (!is_pending_) return nullptr;
    const std::scoped_lock lock(mutex_);
    return value_;
  }

 protected:
  void set_pending(std::shared_ptr<const PendingValue> value) {
    value_ = std::move(value);
    is_pending_ = true;
  }

  /// Calls `compute(value)` unless another call has. If that throws, calls `undo`, and the value stays pending. Other
  /// threads wait at the lock. This thread comes back when the kernel binds the array, and finds nothing to do.
  void resolve(const auto& compute, const auto& undo) {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<const PendingValue> value = std::exchange(value_, nullptr);
    if (!value) return;
    try {
      compute(*value);
    } catch (...) {
      undo();
      value_ = value;
      throw;
    }
    is_pending_ = false;
  }

 private:
  std::atomic<bool> is_pending_ = false;
  mutable std::recursive_mutex mutex_;
  std::shared_ptr<const PendingValue> value_;  // null while it is being computed
};

}  // namespace lacuna::detail
